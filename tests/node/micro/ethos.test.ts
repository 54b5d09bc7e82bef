// From a float model to firmware for an Ethos-U, with Vela's figures beside our estimates.
import { checkTarget, compress, describeModel, exportFirmware, quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { Graph, SAME } from '../../support/models.js';
import {
  outputsOnLiteRt,
  quantized,
  recipeOf,
  samplesFor,
  worstSnrDb,
} from '../../support/quantizing.js';
import { NPUS, tryVela, vela } from '../../support/vela.js';

const target = 'ethos-u55';

/** Its first layer has the largest activations, and its last the most weights. */
function pyramid() {
  const g = new Graph();
  let [x, side, depth] = [g.input([1, 32, 32, 8]), 32, 8];
  for (const [stride, channels] of [
    [1, 24],
    [2, 32],
    [2, 48],
    [2, 64],
  ]) {
    const inputs = [x, g.random([channels, 3, 3, depth], {}, 0.1), g.random([channels], {}, 0.1)];
    [side, depth] = [side / stride, channels];
    const shape = [1, side, side, depth];
    const options = { ...SAME, stride_h: stride, stride_w: stride };
    x = g.op('RELU', [g.op('CONV_2D', inputs, { shape, name: `conv${depth}` }, options)], shape);
  }
  return g.output(x).build();
}

const codesOf = async (model: Uint8Array) =>
  (await checkTarget(model, target)).problems.map(({ code }) => code);

function expectNear(estimate: number | undefined, figure: number, share: number) {
  expect(Math.abs(estimate! / figure - 1), `${estimate} against ${figure}`).toBeLessThan(share);
}

test.for(NPUS)('on the %s, ops that it lacks are written as ops that it has', async (npu) => {
  const g = new Graph();
  const shape = [1, 4, 4, 8];
  const x = g.input(shape);
  const divisors = g.constant([8], [2, 3, 4, 5, -2, -3, -4, -5]);
  const squares = [g.op('SQUARE', [x], shape), g.op('POW', [x, g.constant([], [2])], shape)];
  const source = await g
    .output(g.op('DIV', [g.op('ADD_N', squares, shape), divisors], shape))
    .build();
  const calibration = await samplesFor(source, 32);
  const { model, report } = await quantize(source, { calibration, target: npu });
  expect(report.slowOps).toEqual([]);
  expect((await vela(model, npu)).cpuOps).toEqual([]);
  const [expected, found] = await Promise.all(
    [source, model].map((own) => outputsOnLiteRt(own, calibration, 'builtin')),
  );
  expect(worstSnrDb(expected, found)).toBeGreaterThan(30);
});

test.each(NPUS)('on the %s, the estimates are near Vela and rank as it does', async (npu) => {
  const wideStart = recipeOf({ mode: 'int8' }, { regex: 'conv24', mode: 'int16' });
  const cycles: [ours: number, theirs: number][] = [];
  for (const recipe of ['static_wi8_ai8', wideStart, 'static_wi8_ai16']) {
    const { model, report } = await quantized(pyramid(), { recipe, target: npu });
    const compiled = await vela(model, npu);
    expect(compiled.cpuOps).toEqual([]);
    expectNear(report.footprint?.arenaBytes, compiled.arenaBytes, 0.15);
    expectNear(report.footprint?.flashBytes, compiled.model.length, 0.1);
    expect((await checkTarget(model, npu)).footprint).toEqual(report.footprint);
    cycles.push([report.footprint!.cycles!, compiled.cycles]);
  }
  expect(cycles.toSorted((a, b) => a[0] - b[0])).toEqual(cycles.toSorted((a, b) => a[1] - b[1]));
});

test.each(['micro', target] as const)('for %s, int16 is set beside plain int8', async (runtime) => {
  const plain = (await quantized(pyramid(), { target: runtime })).report;
  const wide = (await quantized(pyramid(), { target: runtime, recipe: 'static_wi8_ai16' })).report;
  expect(plain.int8Footprint).toBeUndefined();
  expect(wide.int8Footprint).toEqual(plain.footprint);
  expect(wide.footprint!.arenaBytes).toBeGreaterThan(1.5 * plain.footprint!.arenaBytes);
});

test('a RELU joins the layer before it, which saves cycles', async () => {
  const [ours, plain] = [await quantized(pyramid(), { target }), await quantized(pyramid())];
  const { cycles } = await vela(plain.model, target);
  expect((await vela(ours.model, target)).cycles).toBeLessThan(0.9 * cycles);
});

describe('few-bit weights', () => {
  test('4-bit codes are stored as int8, and Vela halves them', async () => {
    const recipe = 'static_wi4_ai8';
    const packed = await quantized(pyramid(), { recipe });
    expect(await tryVela(packed.model, target)).toBeNull();
    expect(await codesOf(packed.model)).toContain('compiler');

    const { model, report, description } = await quantized(pyramid(), { recipe, target });
    expect(description.subgraphs[0].tensors.map(({ type }) => type)).not.toContain('int4');
    expect(report.layers[0].weights?.type).toBe('int4');
    const compiled = await vela(model, target);
    const int8 = await vela((await quantized(pyramid(), { target })).model, target);
    expect(compiled.weightBytes).toBeLessThan(0.6 * int8.weightBytes);
    expectNear(report.footprint?.flashBytes, compiled.model.length, 0.1);
  });

  test('they compute what the packed codes do', async () => {
    const g = new Graph();
    g.output(g.op('FULLY_CONNECTED', [g.input([1, 33]), g.random([7, 33]), null], [1, 7]));
    const options = { recipe: 'static_wi4_ai8' };
    const { model, samples } = await quantized(g.build(), options);
    const unpacked = await quantized(g.build(), { ...options, target });
    expect(await outputsOnLiteRt(unpacked.model, samples)).toEqual(
      await outputsOnLiteRt(model, samples),
    );
  });

  test('maxBytes counts what Vela writes', async () => {
    const maxBytes = 42_000;
    const { model } = await quantized(pyramid(), { target, maxBytes });
    expect(model.length).toBeGreaterThan(maxBytes);
    const { length } = (await vela(model, target)).model;
    expect(length).toBeLessThanOrEqual(maxBytes);
    expect(length).toBeGreaterThan(0.75 * maxBytes);
  });

  test('compress clusters the weights, and leaves the packing to Vela', async () => {
    const int8 = (await quantized(pyramid(), { target })).model;
    expect(await codesOf((await compress(int8, { bits: 3 })).model)).toContain('compressed');

    const { model, report } = await compress(int8, { bits: 3, target });
    expect(await codesOf(model)).toEqual([]);
    const compiled = await vela(model, target);
    expect(compiled.cpuOps).toEqual([]);
    expect(compiled.weightBytes).toBeLessThan(0.8 * (await vela(int8, target)).weightBytes);
    expectNear(report.footprint.flashBytes, compiled.model.length, 0.1);
    await expect(compress(compiled.model, { bits: 3 })).rejects.toThrow('and then run Vela');
  });
});

describe.each(['micro', target] as const)('the arena limit for %s', (runtime) => {
  const int8Arena = async () =>
    (await quantized(pyramid(), { target: runtime })).report.footprint!.arenaBytes;

  test('refuses a result past it, and the check does too', async () => {
    const limited = { runtime, maxArenaBytes: (await int8Arena()) - 1 };
    for (const recipe of ['static_wi8_ai8', 'auto']) {
      await expect(quantized(pyramid(), { target: limited, recipe })).rejects.toMatchObject({
        kind: 'goal-not-met',
        message: expect.stringContaining(`the limit is ${limited.maxArenaBytes}`),
      });
    }
    const { model } = await quantized(pyramid(), { target: runtime });
    expect((await checkTarget(model, limited)).problems).toMatchObject([{ code: 'arena' }]);
  });

  test('keeps the largest activations in int8 while the search widens others', async () => {
    const maxArenaBytes = Math.round(1.1 * (await int8Arena()));
    const source = await pyramid();
    const options = { recipe: 'static_wi8_ai8', calibration: await samplesFor(source, 16) };
    const search = async (limit?: number) => {
      const limited = { runtime, integerOnly: true, maxArenaBytes: limit };
      return (await quantize(source, { ...options, maxBytes: 1e6, target: limited })).report;
    };
    expect((await search()).footprint!.arenaBytes).toBeGreaterThan(maxArenaBytes);
    const report = await search(maxArenaBytes);
    expect(report.footprint!.arenaBytes).toBeLessThanOrEqual(maxArenaBytes);
    expect(report.precisions.int16).toBeGreaterThan(0);
  });
});

test("firmware takes Vela's output, and asks for it", async () => {
  const { model } = await quantized(pyramid(), { target });
  await expect(exportFirmware(model, { target })).rejects.toThrow(
    'vela MODEL --accelerator-config ethos-u55-128',
  );
  const compiled = await vela(model, target);
  expect(await checkTarget(compiled.model, target)).toMatchObject({ runs: true, slowOps: [] });
  expect((await checkTarget(compiled.model, 'micro')).runs).toBe(false);

  const firmware = await exportFirmware(compiled.model, { target, strip: true });
  expect(firmware.ops).toEqual([{ name: 'ethos-u', resolverMethod: 'AddEthosU' }]);
  expect(firmware.arena.workingBytes).toBe(compiled.arenaBytes);
  const planOf = async (bytes: Uint8Array) =>
    (await describeModel(bytes)).metadata?.find(({ name }) => name === 'OfflineMemoryAllocation');
  expect(await planOf(firmware.model)).toBeDefined();
  expect(await planOf(firmware.model)).toEqual(await planOf(compiled.model));
});
