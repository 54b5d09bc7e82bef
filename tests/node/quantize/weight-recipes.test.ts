// Large constants that no kernel reads as weights, and bytes that would repeat.
import { quantize, run } from 'bitpress';
import { describe, expect, test } from 'vitest';

import { Graph, SAME } from '../../support/models.js';
import { ints } from '../../support/op-cases.js';
import {
  floats,
  joinOutputs,
  outputsOnLiteRt,
  quantized,
  recipeOf,
  samplesFor,
  worstSnrDb,
} from '../../support/quantizing.js';
import { flexMap } from '../runtime/op-case.js';

const share = ({ model, source }: { model: Uint8Array; source: Uint8Array }) =>
  model.length / source.length;

describe('a GATHER table', () => {
  const ROWS = 500;
  const samples = [0, 1].map((first) => [
    { type: 'int32' as const, shape: [1, 4], data: Int32Array.of(first, 7, 256, ROWS - 1) },
  ]);

  /** Row 2, which no sample picks, is `outlier` times as large as the others. */
  function lookup(width: number, outlier = 1) {
    const g = new Graph();
    const values = Array.from(
      { length: ROWS * width },
      (_, i) => (g.next() - 0.5) * (Math.floor(i / width) === 2 ? outlier : 1),
    );
    const ids = g.input([1, 4], { type: 'int32' });
    return g
      .output(g.op('GATHER', [g.constant([ROWS, width], values), ids], [1, 4, width]))
      .build();
  }

  test.each(['dynamic_wi8_afp32', 'weight_only_wi8_afp32', 'dynamic_wi4b32_afp32'])(
    'shrinks under %s, and only the rows picked are dequantized',
    async (recipe) => {
      const outcome = await quantized(lookup(32), { recipe, samples });
      expect(outcome.operands('DEQUANTIZE')[0]!.shape).toEqual([1, 4, 32]);
      expect(share(outcome)).toBeLessThan(0.28);
      expect(await outcome.snrDb()).toBeGreaterThan(45);
    },
  );

  test('has a scale of one byte for each short row', async () => {
    const outcome = await quantized(lookup(16, 20), { recipe: 'dynamic_wi8_afp32', samples });
    expect(share(outcome)).toBeLessThan(0.31);
    expect(await outcome.snrDb()).toBeGreaterThan(45);
  });

  test('is stored in int8 by default, without samples', async () => {
    const source = await lookup(16);
    const { model, report } = await quantize(source, { runtimeCheck: false });
    expect(share({ model, source })).toBeLessThan(0.31);
    expect(report.slowOps.map(({ opName }) => opName)).not.toContain('GATHER');
  });

  test('has one scale where the rows are tiny', async () => {
    const outcome = await quantized(lookup(4), { recipe: 'dynamic_wi8_afp32', samples });
    expect(outcome.opNames()).toEqual(['GATHER', 'DEQUANTIZE']);
    expect(await outcome.snrDb()).toBeGreaterThan(45);
  });

  test('has a scale for each row where the rows are long', async () => {
    const outcome = await quantized(lookup(64, 1000), { recipe: 'dynamic_wi8_afp32', samples });
    expect(share(outcome)).toBeLessThan(0.28);
    expect(await outcome.snrDb()).toBeGreaterThan(45);
  });

  test('halves under float16', async () => {
    const outcome = await quantized(lookup(32), { recipe: 'float16', samples });
    expect(share(outcome)).toBeLessThan(0.52);
    expect(await outcome.snrDb()).toBeGreaterThan(65);
  });

  test('is stored once when the output layer is tied to it', async () => {
    const g = new Graph();
    const table = g.random([ROWS, 48]);
    const rows = g.op('GATHER', [table, g.input([1, 4], { type: 'int32' })], [1, 4, 48]);
    g.output(g.op('FULLY_CONNECTED', [rows, table, null], [4, ROWS]));
    const outcome = await quantized(g.build(), { recipe: 'dynamic_wi8_afp32', samples });
    expect(outcome.model.length).toBeLessThan(2 * ROWS * 48);
    expect(await outcome.snrDb()).toBeGreaterThan(38);
  });
});

test('other large constants become float16, unless that cannot hold them', async () => {
  const g = new Graph();
  const shape = [64, 64];
  const x = g.input(shape);
  g.output(
    g.op('ADD', [x, g.random(shape)], shape),
    g.op('SUB', [x, g.random(shape, {}, 1e6)], shape),
  );
  const outcome = await quantized(g.build(), { recipe: 'dynamic_wi8_afp32' });
  expect(outcome.layer('ADD').weights?.type).toBe('float16');
  expect(outcome.layer('SUB').precision).toBe('float32');
  expect(await outcome.snrDb()).toBeGreaterThan(70);
});

describe.each([1e-8, 1e7])('weights of about %d', (size) => {
  test.each([
    ['float16', 60],
    ['dynamic_wi4b32_afp32', 18],
  ])('are not lost to float16 under %s', async (recipe, leastSnrDb) => {
    const g = new Graph();
    const x = g.input([1, 64]);
    for (const magnitude of [size, 1])
      g.output(g.op('FULLY_CONNECTED', [x, g.random([16, 64], {}, magnitude), null], [1, 16]));
    expect(await (await quantized(g.build(), { recipe })).snrDb()).toBeGreaterThan(leastSnrDb);
  });
});

test('a dynamic recipe shrinks the constant on the left of a product', async () => {
  const g = new Graph();
  g.output(g.op('BATCH_MATMUL', [g.random([128, 128]), g.input([128, 2])], [128, 2]));
  const outcome = await quantized(g.build(), { recipe: 'dynamic_wi8_afp32' });
  expect(share(outcome)).toBeLessThan(0.3);
  expect(await outcome.snrDb()).toBeGreaterThan(40);
});

test('layers whose inputs have no stored shape load with XNNPACK', async () => {
  const g = new Graph();
  const image = g.op('RESHAPE', [g.input([64]), ints(g, [1, 4, 4, 4])], []);
  const maps = g.op('CONV_2D', [image, g.random([8, 3, 3, 4]), g.random([8])], [], SAME);
  g.output(g.op('FULLY_CONNECTED', [maps, g.random([16, 128]), g.random([16])], []));
  const outcome = await quantized(g.build(), { recipe: 'dynamic_wi8_afp32' });
  expect(outcome.layer('FULLY_CONNECTED').weights?.type).toBe('int8');
  expect(await outcome.snrDb()).toBeGreaterThan(35);
});

test('a layer behind the stock audio ops is stored in int8 by default, without samples', async () => {
  const g = new Graph();
  const custom = (customCode: string, inputs: number[], options: Record<string, number>) =>
    g.op('CUSTOM', inputs, [], undefined, { customCode, customOptions: flexMap(options) });
  const [waveform, rate] = [g.input([1024, 1]), g.input([1], { type: 'int32' })];
  const powers = custom('AudioSpectrogram', [waveform], {
    window_size: 256,
    stride: 256,
    magnitude_squared: 1,
  });
  const features = custom('Mfcc', [powers, rate], {
    lower_frequency_limit: 20,
    upper_frequency_limit: 4000,
    filterbank_channel_count: 20,
    dct_coefficient_count: 16,
  });
  const source = await g
    .output(g.op('FULLY_CONNECTED', [features, g.random([512, 64]), null], []))
    .build();
  const { model } = await quantize(source, { runtimeCheck: false });
  expect(share({ model, source })).toBeLessThan(0.32);
  const sound = floats([1024, 1], Array.from({ length: 1024 }, g.next));
  const samples = [[sound, { type: 'int32' as const, shape: [1], data: Int32Array.of(16000) }]];
  const actual = await outputsOnLiteRt(model, samples, 'xnnpack');
  expect(worstSnrDb(await outputsOnLiteRt(source, samples), actual)).toBeGreaterThan(38);
});

test('a dynamic FULLY_CONNECTED uses all 8 bits on inputs of one sign', async () => {
  const g = new Graph();
  const signs = Array.from({ length: 16 * 64 }, () => (g.next() < 0.5 ? -1 : 1));
  g.output(g.op('FULLY_CONNECTED', [g.input([8, 64]), g.constant([16, 64], signs), null], [8, 16]));
  const model = await g.build();
  const samples = await samplesFor(model, 8, [0, 1]);
  const outcome = await quantized(model, { recipe: recipeOf({ mode: 'dynamic' }), samples });
  // 127 steps would give 48 dB.
  expect(await outcome.snrDb()).toBeGreaterThan(52);
  // The verdict believes our interpreter, so that must round as XNNPACK does.
  const ours = joinOutputs(await run(outcome.model, samples));
  const xnnpack = await outputsOnLiteRt(outcome.model, samples, 'xnnpack');
  expect(worstSnrDb(xnnpack, ours)).toBeGreaterThan(75);
});

test('the steps of an unrolled layer share a few stored biases', async () => {
  const g = new Graph();
  const [weights, bias] = [g.random([64, 64], {}, 0.15), g.random([64], {}, 0.3)];
  let state = g.input([1, 64]);
  for (let step = 0; step < 20; step++) {
    const sum = g.op('FULLY_CONNECTED', [state, weights, bias], [1, 64]);
    state = g.op('ADD', [sum, g.input([1, 64])], [1, 64]);
  }
  const outcome = await quantized(g.output(state).build());
  const layers = outcome.ops().filter(({ op }) => op === 'FULLY_CONNECTED');
  expect(new Set(layers.map(({ inputs }) => inputs![2])).size).toBeLessThanOrEqual(3);
  expect(await outcome.snrDb()).toBeGreaterThan(32);
});
