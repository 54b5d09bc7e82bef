// Full int8 through gates, norms and masks, judged on the official runtimes.
import { type Method, type NdArray, quantize, type QuantizeOptions, validate } from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { joinOutputs, outputsOnLiteRt, worstSnrDb } from '../../support/quantizing.js';
import { chosen } from '../auto/models.js';
import {
  compositeBlock,
  constantProduct,
  GATES,
  gatedBlock,
  HEAD_SPLITS,
  headedAttention,
  INSTANCE_NORMS,
  instanceBlock,
  maskedAttention,
  NORMS,
  sequencesOf,
  transformerBlock,
} from './blocks.js';
import { judgedSnrDb, samplesOf } from './networks.js';

type Samples = (count: number, seed: number) => NdArray[][];

async function tuned(source: Uint8Array, samples: Samples, options: QuantizeOptions = {}) {
  const { model, report } = await quantize(source, {
    ...{ recipe: 'static_wi8_ai8', effort: 'best', calibration: samples(64, 1), jobs: 1 },
    ...{ allowDegraded: true, runtimeCheck: false, ...options },
  });
  const [snrDb] = await judgedSnrDb(source, model!, samples(24, 2));
  return { model: model!, report, snrDb };
}

async function expectGain(source: Uint8Array, samples: Samples, method: Method, leastDb: number) {
  const target = { integerOnly: method === 'masks' };
  const opened = await tuned(source, samples, { target });
  const plain = await tuned(source, samples, { target, without: [method] });
  expect(opened.report.search!.methods).toContain(method);
  expect(plain.report.search!.methods).not.toContain(method);
  expect(opened.snrDb).toBeGreaterThan(plain.snrDb + leastDb);
  expect(Object.keys(opened.report.precisions)).toEqual(['int8']);
  return opened;
}

test.for(Object.keys(GATES))('gains pass %s, which stays on XNNPACK', async (gate) => {
  const { report } = await expectGain(await gatedBlock(GATES[gate]), samplesOf, 'gates', 10);
  expect(report.slowOps).toEqual([]);
  const gated = report.validation!.tensors.find(({ name }) => name === 'gated')!;
  expect(gated.snrDb).toBeGreaterThan(25);
});

test.for(Object.keys(NORMS))('gains pass %s, all in int8', async (norm) => {
  const { report } = await expectGain(await transformerBlock(NORMS[norm]), sequencesOf, 'norms', 6);
  expect(report.slowOps.map(({ opName }) => opName)).not.toContain('BATCH_MATMUL');
});

test('gains pass a norm that is a composite', async () => {
  const { report } = await expectGain(await compositeBlock(), sequencesOf, 'norms', 6);
  expect(report.layers.map(({ op }) => op)).not.toContain('STABLEHLO_COMPOSITE');
});

test.for(Object.keys(INSTANCE_NORMS))('gains pass %s', async (norm) => {
  const source = await instanceBlock(INSTANCE_NORMS[norm]);
  const { snrDb } = await expectGain(source, samplesOf, 'norms', 10);
  expect(snrDb).toBeGreaterThan(30);
});

test('an instance norm holds on samples whose contrast differs tenfold', async () => {
  const faded: Samples = (count, seed) =>
    samplesOf(count, seed).map(([image], number) => [
      { ...image, data: (image.data as Float32Array).map((value) => value / (1 + (number % 10))) },
    ]);
  const source = await instanceBlock(INSTANCE_NORMS["Keras's instance norm"]);
  const { report } = await expectGain(source, faded, 'norms', 10);
  expect(report.layers.filter(({ op }) => op === 'RSQRT')).toHaveLength(2);
});

test.for(Object.keys(HEAD_SPLITS))('gains balance attention with %s', async (split) => {
  const source = await headedAttention(HEAD_SPLITS[split]);
  const { model, report } = await expectGain(source, sequencesOf, 'attention', 15);
  expect(report.slowOps.map(({ opName }) => opName)).not.toContain('BATCH_MATMUL');
  // Heads and channels lie along several axes, and are still shown without their gains.
  const { tensors } = await validate(source, model, sequencesOf(8, 3));
  expect(tensors.filter(({ opName }) => opName === 'TRANSPOSE').length).toBeGreaterThan(2);
  for (const { name, snrDb, ownSnrDb } of tensors) {
    expect(Math.min(snrDb, ownSnrDb), name).toBeGreaterThan(20);
  }
});

test('keys that are an output keep their values', async () => {
  const source = await headedAttention(HEAD_SPLITS['three projections'], true);
  const { model } = await tuned(source, sequencesOf);
  const [, keys] = await judgedSnrDb(source, model, sequencesOf(8, 3));
  expect(keys).toBeGreaterThan(30);
});

test.for([false, true])('a product with a constant is fitted (adj_y: %s)', async (isTransposed) => {
  await expectGain(await constantProduct(isTransposed), sequencesOf, 'products', 15);
});

// A mask of -10000 leaves 25 dB even without the rewrite, so there is less to gain.
test.for([
  [-Infinity, 6],
  [-3.4e38, 6],
  [-1e4, 3],
])('a mask of %d becomes one that int8 holds', async ([mask, gainDb]) => {
  await expectGain(await maskedAttention(mask), sequencesOf, 'masks', gainDb);
});

test.for([
  ['a gated block', () => gatedBlock(GATES.HARD_SWISH), samplesOf],
  ['a transformer block', () => transformerBlock(NORMS["PyTorch's LayerNorm"]), sequencesOf],
  ['a composite norm', compositeBlock, sequencesOf],
  ['an instance norm', () => instanceBlock(INSTANCE_NORMS["Keras's instance norm"]), samplesOf],
] as const)('TFLite Micro runs %s as LiteRT does', async ([, build, samples]) => {
  const target = { runtime: 'micro', integerOnly: true } as const;
  const { model, report } = await tuned(await build(), samples, { target });
  expect(report.layers.some(({ floatIndex }) => floatIndex === undefined)).toBe(true);
  const unseen = samples(8, 3);
  const onMicro = joinOutputs(await judge('micro.run', { model, samples: unseen }));
  expect(worstSnrDb(await outputsOnLiteRt(model, unseen), onMicro)).toBeGreaterThan(25);
});

test('auto turns to these methods where integers are required', async () => {
  const options = { calibration: samplesOf(64, 1), target: { integerOnly: true } };
  const { report } = await quantize(await gatedBlock(GATES.SiLU), options);
  expect(report.verdict.status).toBe('pass');
  expect(report.search!.methods).toContain('gates');
});

test('auto turns to them where they bring static int8 past the verdict', async () => {
  const source = await gatedBlock(GATES.HARD_SWISH, 128);
  const { model, report } = await quantize(source, { calibration: samplesOf(96, 1) });
  expect(chosen(report)).toBe('static-tuned');
  expect(report.search!.methods).toContain('gates');
  expect(report.slowOps).toEqual([]);
  expect((await judgedSnrDb(source, model!, samplesOf(24, 2)))[0]).toBeGreaterThan(26);
});
