import {
  buildModel,
  describeModel,
  quantize,
  validate,
  type Metrics,
  type NdArray,
} from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { chain, Network, samplesOf, undoUneven, uneven } from './networks.js';

const NAMES = ['first', 'second', 'third', 'scores'];
const samples = samplesOf(20, 3);

async function pair(recipe = 'static_wi4_ai8') {
  const model = await chain();
  const options = { recipe, calibration: samples, io: 'int8', allowDegraded: true } as const;
  return [model, (await quantize(model, options)).model];
}

test('every figure agrees with NumPy on the official runtime’s tensors', async () => {
  const [model, quantized] = await pair();
  const expected = await judge('comparison.metrics', { model, quantized, samples, names: NAMES });
  const { tensors, outputs } = await validate(model, quantized, samples);
  for (const found of [...tensors.slice(1), ...outputs]) {
    for (const [key, value] of Object.entries<number>(expected[found.name])) {
      const difference = Math.abs(found[key as keyof Metrics] - value);
      expect(difference, `${found.name} ${key}`).toBeLessThanOrEqual(2e-3 * Math.abs(value) + 1e-6);
    }
  }
  expect(tensors.map(({ name }) => name)).toEqual(['image', ...NAMES]);
});

test('agreement and accuracy count the official runtime’s predictions', async () => {
  const [model, quantized] = await pair();
  const predict = async (file: Uint8Array): Promise<number[]> =>
    (await judge('litert.run', { model: file, samples, kernels: 'reference' })).map(
      ([{ data }]: NdArray<Float32Array>[]) => data.indexOf(Math.max(...data)),
    );
  const [float, integer] = [await predict(model), await predict(quantized)];
  const labels = float.map((best, index) => (index < 15 ? best : (best + 1) % 10));
  const share = (others: number[]) =>
    integer.filter((best, index) => best === others[index]).length / 20;
  const result = await validate(model, quantized, samples, { labels, outputsOnly: true });
  expect(result.outputs[0].top1Agreement).toBe(share(float));
  expect(result.accuracy).toEqual({ samples: 20, reference: 0.75, quantized: share(labels) });
  expect(result.tensors).toEqual([]);
});

test('a layer’s own error is told from what it inherits', async () => {
  const model = await chain({ rows: uneven }, { columns: undoUneven });
  const options = { recipe: 'static_wi8_ai8', calibration: samples, allowDegraded: true };
  const quantized = (await quantize(model, options)).model;
  const { tensors } = await validate(model, quantized, samples);
  const [second, third] = ['second', 'third'].map((name) => tensors.find((t) => t.name === name)!);
  expect(second.ownSnrDb).toBe(Math.min(...tensors.map(({ ownSnrDb }) => ownSnrDb)));
  expect(third.ownSnrDb).toBeGreaterThan(third.snrDb + 12);
  expect(third.inheritedSnrDb).toBeCloseTo(third.snrDb, 0);
});

test('tensors pair by their place when another tool renamed them', async () => {
  const [model, quantized] = await pair();
  const description = await describeModel(quantized);
  description.subgraphs[0].tensors.forEach((tensor, index) => (tensor.name = `other_${index}`));
  const renamed = await buildModel({ ...description, signatures: [] });
  expect(await validate(model, renamed, samples)).toEqual(
    await validate(model, quantized, samples),
  );
});

test('a model compared with itself has no error', async () => {
  const model = await chain();
  const { snrDb, tensors } = await validate(model, model, samples);
  expect(snrDb).toBe(200);
  expect(tensors.at(-1)).toMatchObject({ mse: 0, cosineSimilarity: 1, ownSnrDb: 200 });
});

test('models that do not correspond are refused with both shapes', async () => {
  const net = new Network();
  const other = await net.build(net.dense(net.graph.input([1, 8, 8, 3]), [7, 192]));
  await expect(validate(await chain(), other, samples)).rejects.toThrow(/\[1, 10\].*\[1, 7\]/);
});
