// Full int8 through gates, norms and masks, judged on the official runtimes.
import { type Method, type NdArray, quantize, type QuantizeOptions } from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { joinOutputs, outputsOnLiteRt, worstSnrDb } from '../../support/quantizing.js';
import {
  GATES,
  gatedBlock,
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

test.for([-Infinity, -3.4e38, -1e4])('a mask of %d becomes one that int8 holds', async (mask) => {
  await expectGain(await maskedAttention(mask), sequencesOf, 'masks', 3);
});

test.for([
  ['a gated block', () => gatedBlock(GATES.HARD_SWISH), samplesOf],
  ['a transformer block', () => transformerBlock(NORMS["PyTorch's LayerNorm"]), sequencesOf],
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
