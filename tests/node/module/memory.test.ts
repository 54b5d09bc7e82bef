import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { calibrate, engineInfo, quantize, run } from 'bitpress';
import { expect, test } from 'vitest';
import { exampleFiles } from '../../support/command.ts';
import { expectRefusal, folderWith } from '../../support/data.ts';
import { Graph } from '../../support/models.ts';
import { ints } from '../../support/op-cases.ts';

const files = await exampleFiles();

test('200 rounds, with failures among them, leave memory and open files flat', async () => {
  const folder = folderWith({ ...files, 'cut.tflite': files['model.tflite'].subarray(0, 500) });
  const options = { calibration: join(folder, 'samples.npy'), maxSamples: 4, jobs: 1 };
  async function rounds(count: number) {
    for (let round = 0; round < count; round++) {
      await quantize(join(folder, 'model.tflite'), options);
      await expect(quantize(join(folder, 'cut.tflite'), options)).rejects.toThrow();
      await expect(quantize(files['quantized.tflite'], options)).rejects.toThrow();
    }
    return { ...(await engineInfo()), openFiles: readdirSync('/dev/fd').length };
  }
  const before = await rounds(5);
  const after = await rounds(200);
  expect(after.heapBytes).toBe(before.heapBytes);
  // Less than the smallest allocation a round.
  expect(after.usedBytes - before.usedBytes).toBeLessThan(200 * 8);
  expect(after.openFiles).toBeLessThanOrEqual(before.openFiles);
});

test("the engine's memory stops growing with the number of samples", async () => {
  const heapAfter = async (random: number) => {
    await calibrate(files['model.tflite'], { random }, { jobs: 1 });
    return (await engineInfo()).heapBytes;
  };
  const few = await heapAfter(10);
  // The search for copies keeps a sketch of each of the first 16,384 samples, and then no more.
  const many = await heapAfter(20_000);
  expect(many - few).toBeLessThan(16e6);
  expect(await heapAfter(60_000)).toBe(many);
});

test('a model too large to run is refused, and the next job works', async () => {
  const graph = new Graph(1);
  const shape = [20_000, 20_000];
  const square = graph.op('MUL', [graph.input([20_000, 1]), graph.random([1, 20_000])], shape);
  const branches = ['TANH', 'LOGISTIC', 'EXP'].map((op) => graph.op(op, [square], shape));
  for (const branch of branches) graph.output(branch);
  await expectRefusal(calibrate(await graph.build(), { random: 1 }), 'out-of-memory', /\d/);
  const { model } = await quantize(files['model.tflite'], {
    recipe: 'static_wi8_ai8',
    calibration: files['samples.npy'],
  });
  expect(model).toEqual(files['quantized.tflite']);
});

test('an output whose size is a constant of the model is computed, or refused by its size', async () => {
  async function sumInto(segments: number) {
    const graph = new Graph();
    const rows = {
      type: 'int32',
      shape: [2, 3],
      data: Int32Array.of(1, 2, 3, 10, 20, 30),
    } as const;
    const operands = [
      graph.input([2, 3], { name: 'rows', type: 'int32' }),
      ints(graph, [segments - 1, segments - 1]),
      ints(graph, [segments], []),
    ];
    graph.output(
      graph.op('UNSORTED_SEGMENT_SUM', operands, { name: 'sums', type: 'int32', shape: [] }),
    );
    const [{ sums }] = await run(await graph.build(), [{ rows }]);
    return sums;
  }
  await expectRefusal(sumInto(2 ** 31 - 1), 'limit', /'sums'/);
  // The output fits, but not the 64-bit sums behind it.
  await expectRefusal(sumInto(150_000_000), 'limit', /3600000000 bytes/);
  const { shape, data } = await sumInto(4_000_000);
  expect(shape).toEqual([4_000_000, 3]);
  expect([...data.slice(-4)]).toEqual([0, 11, 22, 33]);
});
