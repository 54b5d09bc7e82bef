import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  calibrate,
  heldOutIndices,
  type Progress,
  quantize,
  toModelExplorer,
  toNpy,
  validate,
} from 'bitpress';
import { describe, expect, test } from 'vitest';
import { randomArray, seededRandom, snrDb } from '../../support/arrays.mjs';
import {
  codesOf,
  expectRefusal,
  folderWith,
  named,
  randomPixels,
  wideModel,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import { convNet, Graph } from '../../support/models.ts';

const model = await convNet(1);
const random = seededRandom(2);
const samples = Array.from({ length: 40 }, () => randomArray([1, 8, 8, 3], random));
const stack = (list: typeof samples) => ({
  type: 'float32' as const,
  shape: [list.length, 8, 8, 3],
  data: Float32Array.from(list.flatMap(({ data }) => [...data])),
});
const calibration = toNpy(stack(samples));
const INT8 = { recipe: 'static_wi8_ai8', holdout: 0, runtimeCheck: false };
const quantized = await quantize(model, { ...INT8, calibration });

function withValue(index: number, value: number) {
  const array = stack(samples);
  array.data[index * 192 + 5] = value;
  return named('train.npy', toNpy(array));
}

describe('quantize', () => {
  test('reports the error that LiteRT measures too', async () => {
    const few = samples.slice(0, 16);
    const result = await quantize(model, { ...INT8, calibration: few });
    const outputs = async (file: Uint8Array) => {
      const runs = await judge('litert.run', {
        model: file,
        samples: few.map((one) => [one]),
        kernels: 'reference',
      });
      return runs.flatMap(([output]: any) => [...output.data]);
    };
    const measured = snrDb(await outputs(model), await outputs(result.model));
    expect(measured).toBeGreaterThan(20);
    expect(Math.abs(result.report.validation!.snrDb - measured)).toBeLessThan(1);
  });

  test('gives the same bytes from a list, a generator and saved statistics', async () => {
    const { statistics } = await calibrate(model, calibration);
    for (const options of [
      { calibration: samples },
      { calibration: samples.values() },
      { statistics },
    ]) {
      expect((await quantize(new Blob([model]), { ...INT8, ...options })).model).toEqual(
        quantized.model,
      );
    }
  });

  test.each([true, false])(
    'streams the same bytes to a path and to a WritableStream, with runtimeCheck %s',
    async (runtimeCheck) => {
      const options = { ...INT8, calibration, runtimeCheck };
      const path = join(folderWith(), 'out.tflite');
      expect((await quantize(model, { ...options, output: path })).model).toBeUndefined();
      const pieces: Uint8Array[] = [];
      const output = new WritableStream({ write: (piece) => void pieces.push(piece) });
      await quantize(model, { ...options, output });
      for (const bytes of [readFileSync(path), Buffer.concat(pieces)]) {
        expect(new Uint8Array(bytes)).toEqual(quantized.model);
      }
    },
  );

  test('runs a result of a weight recipe too, when there are samples', async () => {
    const recipe = 'weight_only_wi8_afp32';
    expect((await quantize(model, { recipe, calibration })).report.validation?.samples).toBe(
      heldOutIndices(40).length,
    );
    expect((await quantize(model, { recipe })).report.validation).toBeUndefined();
  });

  test('takes a recipe as a name, rules, text and a file from Windows', async () => {
    const { model: expected, report } = await quantize(model, { recipe: 'dynamic_wi8_afp32' });
    const text = `\ufeff${JSON.stringify(report.recipe, null, 2).replaceAll('\n', '\r\n')}`;
    const path = join(folderWith({ 'my recipe.json': text }), 'my recipe.json');
    for (const recipe of [report.recipe!, text, path, new Blob([text])]) {
      expect((await quantize(model, { recipe })).model).toEqual(expected);
    }
    await expectRefusal(quantize(model, { recipe: '[{]' }), 'bad-recipe', /not valid JSON/);
  });

  test('keeps the held-out share out of calibration, and checks on it', async () => {
    const held = await quantize(model, { ...INT8, calibration, holdout: 0.25 });
    const rest = samples.filter(
      (_, index) => !heldOutIndices(40, { holdout: 0.25 }).includes(index),
    );
    expect(held.model).toEqual((await quantize(model, { ...INT8, calibration: rest })).model);
    const check = await validate(model, held.model, calibration, { holdout: 0.25 });
    expect([check.samples, held.report.validation!.samples]).toEqual([10, 10]);
    expect(held.report.validation!.snrDb).toBeCloseTo(check.snrDb, 6);
  });

  test('warns of random data, and refuses a static recipe without data', async () => {
    expect(codesOf((await quantize(model, { calibration: { random: 8 } })).report)).toContain(
      'random-data',
    );
    await expectRefusal(
      quantize(model, { recipe: 'static_wi8_ai8' }),
      'bad-data',
      /needs calibration/,
    );
  });
});

describe('calibration data', () => {
  test.each([NaN, -Infinity])('with %d in sample 7 is named, and can be skipped', async (value) => {
    const data = withValue(7, value);
    await expectRefusal(calibrate(model, data), 'bad-data', /input '.+'.* sample 7 of 'train.npy'/);
    const skipped = await calibrate(model, data, { skipInvalid: true });
    expect(skipped.statistics).toEqual(
      (await calibrate(model, samples.toSpliced(7, 1))).statistics,
    );
    expect(skipped.warnings).toContainEqual({
      code: 'samples-skipped',
      message: expect.stringContaining('sample 7'),
    });
  });

  test('that is all invalid is refused even when skipping', async () => {
    const data = [new Float32Array(192).fill(NaN)];
    for (const recipe of ['static_wi8_ai8', 'dynamic_wi8_afp32']) {
      const job = quantize(model, { recipe, calibration: data, skipInvalid: true });
      await expectRefusal(job, 'bad-data', /Every sample is invalid/);
    }
  });

  test('with one huge value gives a warning that names its sample', async () => {
    const { warnings } = await calibrate(model, withValue(11, 1e6), { jobs: 2 });
    expect(warnings.map(({ message }) => message).join()).toContain("sample 11 of 'train.npy'");
  });

  test('in another order gives the same ranges, but for the moving average', async () => {
    const both = (options: object) =>
      Promise.all([samples, samples.toReversed()].map((data) => calibrate(model, data, options)));
    const [forward, backward] = await both({});
    expect(backward.statistics).toEqual(forward.statistics);
    const averaged = await both({ movingAverage: 0.95 });
    expect(averaged[1].statistics).not.toEqual(averaged[0].statistics);
  });

  test('in two runs, the second resuming, gives the statistics of one', async () => {
    const { statistics: resume } = await calibrate(model, samples.slice(0, 15));
    const resumed = await calibrate(model, samples.slice(15), { resume, jobs: 2 });
    expect(resumed.statistics).toEqual((await calibrate(model, samples)).statistics);
  });

  test('needs no values for a linked state, which is fed back and gets one scale', async () => {
    const graph = new Graph(1);
    const step = graph.input([1, 4], { name: 'step' });
    const sum = graph.input([1, 4], { name: 'sum' });
    graph.output(graph.op('ADD', [step, sum], { shape: [1, 4], name: 'next_sum' }));
    const { report } = await quantize(await graph.build(), {
      ...INT8,
      calibration: Array(10).fill([1, 1, 1, 1]),
      links: [{ output: 'next_sum', input: 'sum' }],
      io: 'int8',
      jobs: 2,
    });
    expect(report.outputs[0].scale).toBeCloseTo(10 / 255, 6);
    expect(report.inputs[1].scale).toBe(report.outputs[0].scale);
  });
});

describe('the number of threads', () => {
  test('changes no statistic and no figure', async () => {
    const results = [];
    for (const jobs of [1, 3]) {
      results.push([
        await calibrate(model, calibration, { jobs, histograms: true }),
        await validate(model, quantized.model, calibration, { jobs }),
      ]);
    }
    expect(results[1]).toEqual(results[0]);
  });

  test.each(['dynamic_wi8_afp32', 'dynamic_wi4b32_afp32'])(
    'changes no byte of %s',
    async (recipe) => {
      const wide = await wideModel();
      const [one, three] = [
        await quantize(wide, { recipe, jobs: 1, runtimeCheck: false }),
        await quantize(wide, { recipe, jobs: 3, runtimeCheck: false }),
      ];
      expect(Buffer.compare(three.model, one.model)).toBe(0);
      expect(three.report).toEqual(one.report);
    },
  );

  test('changes nothing about pictures, which other workers then decode', async () => {
    const pictures = await Promise.all(
      Array.from({ length: 100 }, async (_, at) =>
        named(`${at}.png`, await judge('data_files.png', { pixels: randomPixels(12, 12, at + 1) })),
      ),
    );
    const options = { image: { range: '0..1' }, histograms: true } as const;
    const alone = await calibrate(model, pictures, { ...options, jobs: 1 });
    expect(alone.samples).toBe(100);
    expect(await calibrate(model, pictures, { ...options, jobs: 3 })).toEqual(alone);
    for (const at of [21, 95])
      pictures[at] = named(`${at}.png`, pictures[at].contents.slice(0, 60));
    await expectRefusal(calibrate(model, pictures, { ...options, jobs: 3 }), 'bad-data', /21\.png/);
  });

  test('does not change which bad weight is named', async () => {
    const graph = new Graph(1);
    let tensor = graph.input([1, 64]);
    for (const first of [1, NaN, NaN, 1]) {
      const weights = graph.constant([64, 64], Array(4096).fill(0.5).with(0, first));
      tensor = graph.op('FULLY_CONNECTED', [tensor, weights, null], [1, 64]);
    }
    graph.output(tensor);
    const broken = await graph.build();
    const failure = (jobs: number) =>
      quantize(broken, { recipe: 'dynamic_wi8_afp32', jobs }).catch((error) => error);
    const alone = await failure(1);
    expect(alone.message).toContain('holds a NaN');
    expect((await failure(3)).message).toBe(alone.message);
  });
});

describe('a job', () => {
  function* endless() {
    for (;;) yield* samples;
  }

  test('reports progress up to its total', async () => {
    const seen: Progress[] = [];
    await quantize(model, { ...INT8, calibration, onProgress: (progress) => seen.push(progress) });
    const done = seen.filter(({ stage }) => stage === 'calibrate').map((progress) => progress.done);
    expect(done).toEqual(done.toSorted((a, b) => a - b));
    expect(seen).toContainEqual({ stage: 'calibrate', done: 40, total: 40 });
    expect(seen.at(-1)).toEqual({
      stage: 'write',
      done: quantized.model.length,
      total: quantized.model.length,
    });
  });

  test.each(['calibrate', 'write'])('cancelled in the stage %s leaves no file', async (when) => {
    const folder = folderWith();
    const controller = new AbortController();
    const job = quantize(model, {
      calibration: when === 'write' ? calibration : endless(),
      output: join(folder, 'out.tflite'),
      signal: controller.signal,
      onProgress: ({ stage, done }) => stage === when && done > 100 && controller.abort(),
    });
    await expect(job).rejects.toMatchObject({ name: 'AbortError' });
    expect(readdirSync(folder)).toEqual([]);
    expect((await quantize(model, { ...INT8, calibration })).model).toEqual(quantized.model);
  });

  test('can be cancelled before it starts, and while its samples are slow to come', async () => {
    await expect(quantize(model, { signal: AbortSignal.abort('no') })).rejects.toBe('no');
    const controller = new AbortController();
    async function* stalled() {
      yield samples[0];
      controller.abort('enough');
      await new Promise(() => {});
    }
    await expect(calibrate(model, stalled(), { signal: controller.signal })).rejects.toBe('enough');
  });

  test("passes on what the caller's own code throws", async () => {
    const fault = new Error('mine');
    function* failing() {
      yield* samples;
      throw fault;
    }
    await expect(calibrate(model, failing())).rejects.toBe(fault);
    const onProgress = () => {
      throw fault;
    };
    await expect(calibrate(model, samples, { onProgress })).rejects.toBe(fault);
  });

  test('waits its turn among many', async () => {
    const results = await Promise.all(
      Array.from({ length: 12 }, () => quantize(model, { ...INT8, calibration })),
    );
    for (const result of results) expect(result.model).toEqual(quantized.model);
  });
});

test('validation measures accuracy on labels, and exports to Model Explorer', async () => {
  const outputs = await judge('litert.run', { model, samples: samples.map((one) => [one]) });
  const best = outputs.map(([{ data }]: any) => data.indexOf(Math.max(...data)));
  const labels = best.map((label: number, index: number) =>
    index < 10 ? 1 - Math.sign(label) : label,
  );
  const validation = await validate(model, quantized.model, calibration, { labels });
  expect(validation.accuracy).toMatchObject({ samples: 40, reference: 0.75 });

  const { results, thresholds } = toModelExplorer(validation, 'mse');
  const last = validation.tensors.at(-1)!;
  expect(results[last.name]).toEqual({ value: last.mse });
  expect(thresholds[0]).toEqual({ value: 0.05, bgColor: 'rgb(200, 255, 0)' });
});
