// What the default recipe makes of each kind of model, judged on the official runtime.
import { buildModel, calibrate, type NdArray, quantize } from 'bitpress';
import { expect, test } from 'vitest';
import { snrDb } from '../../support/arrays.mjs';
import { outputsOnLiteRt } from '../../support/quantizing.js';
import { dense, model as tinyModel } from '../../support/tiny-models.js';
import {
  chain,
  IMAGE,
  judgedSnrDb,
  Network,
  samplesOf,
  unevenChain,
} from '../accuracy/networks.js';
import {
  accumulator,
  chosen,
  embedder,
  fragileWeights,
  gatedNetwork,
  outlierFeature,
  packedDetector,
  precisionsByName,
  ROW,
  shiftedLogits,
  TOKENS,
  unlikeUnits,
  VOCABULARY,
} from './models.js';

const images = samplesOf(64, 1);
const rows = samplesOf(64, 1, ROW);
const [unseenImages, unseenRows] = [IMAGE, ROW].map((shape) => samplesOf(32, 2, shape));

/** The lowest SNR among the last axis's columns, each against its own spread, on XNNPACK. */
async function worstColumnDb(models: Uint8Array[], samples: NdArray[][], width: number) {
  const [[expected], [actual]] = await Promise.all(
    models.map((model) => outputsOnLiteRt(model, samples, 'xnnpack')),
  );
  const figures = Array.from({ length: width }, (_, column) => {
    const [want, got] = [expected, actual].map((all) =>
      all.filter((_, at) => at % width === column),
    );
    const mean = want.reduce((sum, value) => sum + value) / want.length;
    const centred = (values: number[]) => values.map((value) => value - mean);
    return snrDb(centred(want), centred(got));
  });
  return Math.min(...figures);
}

test('a plain CNN computes in int8 behind float ports, and its recipe gives the same file', async () => {
  const source = await chain();
  const { model, report } = await quantize(source, { calibration: images });
  expect(report.verdict).toMatchObject({ status: 'pass', basis: 'held-out', samples: 16 });
  expect(report.auto!.summary).toMatch(/^Chose static int8/);
  expect(precisionsByName(report)).toMatchObject({ first: 'int8', second: 'int8', third: 'int8' });
  expect([...report.inputs, ...report.outputs].map(({ type }) => type)).toEqual([
    'float32',
    'float32',
  ]);
  expect(report.warnings).toEqual([]);
  expect((await judgedSnrDb(source, model, unseenImages))[0]).toBeGreaterThan(26);
  const again = await quantize(source, { calibration: images, recipe: report.recipe });
  expect(Buffer.compare(again.model, model)).toBe(0);
});

test('a CNN that static int8 ruins, even when tuned, gets wider arithmetic', async () => {
  const source = await unevenChain();
  const { model, report } = await quantize(source, {
    calibration: images,
    without: ['equalization'],
  });
  expect(report.auto!.candidates.slice(0, 2)).toMatchObject([
    { name: 'static', chosen: false },
    { name: 'static-tuned', chosen: false },
  ]);
  expect(report.precisions.int8).toBeUndefined();
  expect((await judgedSnrDb(source, model, unseenImages))[0]).toBeGreaterThan(25);
  expect(model.length).toBeLessThan(0.5 * source.length);
});

test('dense layers are dynamic, with samples and without', async () => {
  const source = await embedder();
  const [checked, blind] = await Promise.all([
    quantize(source, { calibration: rows }),
    quantize(source),
  ]);
  expect(checked.report.precisions.dynamic).toBe(2);
  expect(Buffer.compare(checked.model, blind.model)).toBe(0);
  expect(blind.report.verdict).toMatchObject({ status: 'unproven', basis: 'synthetic' });
  expect(blind.report.verdict.summary).toContain('synthetic inputs');
  expect(blind.report.validation).toBeUndefined();
});

test('scores for a vocabulary are held to their KL, with samples or without', async () => {
  const source = await shiftedLogits();
  const windows = Array.from({ length: 32 }, (_, seed): NdArray[] => {
    const data = Int32Array.from({ length: TOKENS }, (_, at) => (7 * seed + 13 * at) % VOCABULARY);
    return [{ type: 'int32', shape: [TOKENS], data }];
  });
  const distributions = async (model: Uint8Array) => {
    const [logits] = await outputsOnLiteRt(model, windows.slice(0, 2), 'xnnpack');
    return Array.from({ length: 2 * TOKENS }, (_, token) => {
      const row = logits.slice(token * VOCABULARY, (token + 1) * VOCABULARY);
      const odds = row.map((logit) => Math.exp(logit - row[0]));
      const total = odds.reduce((sum, one) => sum + one);
      return odds.map((one) => one / total);
    }).flat();
  };
  const expected = await distributions(source);
  for (const options of [{}, { calibration: windows }]) {
    const { model, report } = await quantize(source, options);
    expect(report.auto!.candidates[0].finding).toMatch(/softmax KL [\d.]+ \(over/);
    expect(chosen(report)).toBe('weight-only');
    const found = await distributions(model);
    const divergence = expected.reduce((sum, p, at) => sum + p * Math.log(p / found[at]), 0);
    expect(divergence / (2 * TOKENS)).toBeLessThan(0.03);
  }
});

test.for([
  ['an outlier feature', outlierFeature],
  ['fragile weights', fragileWeights],
] as const)('%s cannot collapse the result, with samples or without', async ([, make]) => {
  const source = await make();
  const named = await quantize(source, { recipe: 'dynamic_wi8_afp32' });
  expect(named.report.warnings.map(({ code }) => code)).toContain('synthetic-collapse');
  expect((await judgedSnrDb(source, named.model, unseenRows))[0]).toBeLessThan(8);
  for (const calibration of [rows, undefined]) {
    const { model } = await quantize(source, { calibration });
    expect((await judgedSnrDb(source, model, unseenRows))[0]).toBeGreaterThan(25);
    expect(model.length).toBeLessThan(0.5 * source.length);
  }
});

test('a mix widens the fragile layer alone', async () => {
  const { report } = await quantize(await fragileWeights(), { calibration: rows });
  expect(chosen(report)).toBe('mixed');
  expect(report.layers.map(({ weights }) => weights?.type)).toEqual(['int8', 'int8', 'float16']);
  expect(report.auto!.summary).toMatch(/keeps 1 of 3 layers wider, .* 1\.\d+ times as large/);
});

test.for([
  ['boxes beside scores', packedDetector, images, unseenImages, 6],
  ['a regression in unlike units', unlikeUnits, rows, unseenRows, 3],
] as const)('%s keep every column', async ([, make, calibration, unseen, width]) => {
  const source = await make();
  const { model } = await quantize(source, { calibration });
  expect(await worstColumnDb([source, model], unseen, width)).toBeGreaterThan(18);
  await expect(quantize(source, { calibration, recipe: 'static_wi8_ai8' })).rejects.toMatchObject({
    kind: 'degraded',
    message: expect.stringContaining('against the spread of column'),
  });
});

test('no op leaves the fast path, where static int8 names the one that does', async () => {
  const source = await gatedNetwork();
  const named = await quantize(source, { calibration: images, recipe: 'static_wi8_ai8' });
  expect(named.report.slowOps).toMatchObject([{ opName: 'HARD_SWISH', shortName: 'gate' }]);
  for (const goal of [{}, { minSnr: 20 }, { minSnr: 45, recipe: 'static_wi8_ai8' }]) {
    const { report } = await quantize(source, { calibration: images, ...goal });
    expect(report.slowOps).toEqual([]);
    expect(report.precisions.int16).toBeUndefined();
  }
});

test('too few samples, random ones and saved statistics do not vouch for static int8', async () => {
  const source = await chain();
  const { statistics } = await calibrate(source, images);
  for (const data of [
    { calibration: images.slice(0, 1) },
    { calibration: { random: 64 } },
    { statistics },
  ]) {
    const { report } = await quantize(source, data);
    expect(report.precisions.int8).toBeUndefined();
    expect(report.verdict.status).toBe('unproven');
  }
});

test.for([{ target: 'micro' }, { target: { integerOnly: true } }, { io: 'int8' }] as const)(
  '%o gets integers from port to port',
  async (options) => {
    const { report } = await quantize(await chain(), { calibration: images, ...options });
    expect(Object.keys(report.precisions)).toEqual(['int8']);
    expect([report.inputs[0].type, report.outputs[0].type]).toEqual(['int8', 'int8']);
  },
);

test('where integers are required and plain int8 fails, it is tuned', async () => {
  const source = await unevenChain();
  const { model, report } = await quantize(source, { calibration: images, target: 'micro' });
  expect(report.auto).toMatchObject({
    tuned: true,
    candidates: [{ chosen: false }, { chosen: true }],
  });
  expect((await judgedSnrDb(source, model, unseenImages))[0]).toBeGreaterThan(25);
});

test('a model that nothing makes smaller is refused', async () => {
  const source = await tinyModel((g) => dense(g, g.input([1, 8])));
  await expect(quantize(source)).rejects.toMatchObject({
    kind: 'unchanged',
    message: expect.stringContaining('Nothing is both good and smaller'),
  });
});

test('behind an op that cannot run here, weights are only halved', async () => {
  const net = new Network();
  const before = net.dense(net.graph.input(ROW), [64, 64], { name: 'before' });
  const custom = net.graph.op('CUSTOM', [before], ROW, undefined, { customCode: 'Vendor' });
  net.graph.output(net.dense(custom, [64, 64], { name: 'behind' }));
  const source = await buildModel({ subgraphs: [net.graph.subgraph] });
  const { report } = await quantize(source, { calibration: rows });
  expect(report.layers.map(({ weights }) => weights?.type)).toEqual(['int8', undefined, 'float16']);
  expect(report.verdict).toMatchObject({ status: 'unproven', outputs: [{ name: 'before' }] });
});

test('a model with variables holds up as a stream', async () => {
  const source = await accumulator();
  const { report } = await quantize(source, { calibration: rows });
  expect(report.verdict).toMatchObject({ status: 'pass', state: 'both' });
});
