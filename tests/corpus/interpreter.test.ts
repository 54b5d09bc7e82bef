import { join } from 'node:path';
import { describeModel, quantize, readSamples, run } from 'bitpress';
import type { NdArray } from 'bitpress';
import { expect, test } from 'vitest';
import { measureDifference } from '../node/runtime/agreement.js';
import { snrDb } from '../support/arrays.mjs';
import { everyModel, exportEntry, score } from '../support/corpus.mjs';
import { folderWith } from '../support/data.js';
import { judge } from '../support/judge.mjs';

const FLOAT_TOLERANCE = 1e-4;

async function entryWithSamples(name: string, count: number) {
  const { model, calibration } = await exportEntry(name);
  const samples = (await readSamples(model, calibration, { count })).map(({ inputs }) => inputs);
  return { model, calibration, samples };
}

test.each(['resnet8', 'vww', 'mnist_cnn'])(
  'every activation of %s is within 1e-4 of its range',
  async (name) => {
    const { model, samples } = await entryWithSamples(name, 1);
    const [graph] = (await describeModel(model)).subgraphs;
    const indices = graph?.operators?.flatMap(({ outputs = [] }) => outputs) ?? [];
    expect(indices.length).toBeGreaterThan(3);
    const expected: NdArray[] = await judge('litert.tensors', {
      model,
      sample: samples[0],
      indices,
    });
    const [actual = []] = await run(model, samples, { tensors: indices });
    const shares = actual.map((array, i) => {
      const { worst, range } = measureDifference(array, expected[i] as NdArray);
      return worst && worst / range;
    });
    console.log(
      `${name}: ${shares.length} activations, at worst ${Math.max(...shares).toExponential(1)} of the range`,
    );
    expect(Math.max(...shares)).toBeLessThanOrEqual(FLOAT_TOLERANCE);
  },
);

/** LiteRT reads no scale from their per-channel BATCH_MATMUL weights, and gives only zeros. */
const ZERO_IN_LITERT = /static_w8_a16_quantized_(attn_vec|k|q|v)_einsum/;

const runInLiteRt = (model: string, kernels: string) =>
  judge('activations.run_on_random', { model, kernels }).catch((crash: Error) => ({
    refusal: crash.message,
  }));

/** Codes may be off by one, and floats by 1e-4 of their range. */
function boundFor(array: NdArray, expected: NdArray) {
  const { range, largest } = measureDifference(array, expected);
  if (array.type === 'float32') return FLOAT_TOLERANCE * Math.max(range, largest);
  return ['int8', 'uint8', 'int16'].includes(array.type) ? 1 : 0;
}

test('every model that LiteRT runs gives the same outputs here', async () => {
  const models = everyModel();
  const counts = { agree: 0, sensitive: 0, zeroInLiteRt: 0, refusedByLiteRt: 0 };
  for (const { name, path: model } of models) {
    // Only XNNPACK has MediaPipe's custom convolution.
    const kernels = name.startsWith('selfie') ? 'xnnpack' : 'builtin';
    const { refusal, sample, outputs } = await runInLiteRt(model, kernels);
    if (refusal) {
      expect.soft(name, refusal).toMatch(/^(aeq|litert|micro)\//);
      console.log(`LiteRT does not run ${name}: ${refusal.slice(0, 100)}`);
      counts.refusedByLiteRt++;
      continue;
    }
    if (ZERO_IN_LITERT.test(name)) {
      expect(new Set(outputs[0].data), name).toEqual(new Set([0]));
      counts.zeroInLiteRt++;
      continue;
    }
    const [actual = []] = await run(model, [sample], { dequantize: false });
    const misses = actual.flatMap((array, i) => {
      const { worst } = measureDifference(array, outputs[i]);
      return worst <= boundFor(array, outputs[i]) ? [] : [{ i, worst }];
    });
    counts[misses.length === 0 ? 'agree' : 'sensitive']++;
    if (misses.length === 0) continue;
    // A deep model can magnify the order of its sums. LiteRT's own kernels then differ as well.
    const other = await runInLiteRt(model, 'xnnpack');
    for (const { i, worst } of misses) {
      const ownDifference = measureDifference(other.outputs[i], outputs[i]).worst;
      expect.soft(worst, `output ${i} of ${name}`).toBeLessThanOrEqual(10 * ownDifference);
    }
  }
  console.log(counts);
  expect(counts.agree).toBeGreaterThan(0.8 * models.length);
});

test('mnist_lstm in static int8 is all integers, and stays close in TFLite Micro', async () => {
  const { model, calibration, samples } = await entryWithSamples('mnist_lstm', 20);
  const result = await quantize(model, { calibration, recipe: 'static_wi8_ai8' });
  expect(Object.keys(result.report.precisions)).toEqual(['int8']);
  const file = join(folderWith({ 'model.tflite': result.model }), 'model.tflite');
  expect((await score('mnist_lstm', file)).snr_db).toBeGreaterThanOrEqual(41);
  const micro: NdArray[][] = await judge('micro.run', { model: result.model, samples });
  const float = await Promise.all(
    samples.map((sample) => judge('litert.run', { model, samples: [sample] })),
  );
  const values = (arrays: NdArray[]) => arrays.flatMap(({ data }) => [...(data as Float32Array)]);
  expect(snrDb(values(float.flat(2)), values(micro.flat()))).toBeGreaterThan(35);
});
