// Graphs on which the plain integer form gives wrong numbers or stops the inference.
import { describe, expect, test } from 'vitest';

import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';
import { ints } from '../../support/op-cases.js';
import {
  floats,
  joinOutputs,
  outputsOnLiteRt,
  quantized,
  samplesFor,
  worstSnrDb,
} from '../../support/quantizing.js';

const ROW = [1, 16];
const WIDE = { recipe: 'static_wi8_ai16', allowDegraded: true };
const scalar = (g: Graph, value: number) => g.constant([], [value]);
const typed = (type: 'bool' | 'int32', shape: number[]) => ({ shape, type });

async function inRange(
  g: Graph,
  range: [number, number],
  options: Parameters<typeof quantized>[1] = {},
) {
  const model = await g.build();
  return quantized(model, { samples: await samplesFor(model, 16, range), ...options });
}

describe('comparisons', () => {
  test.each([1e-4, 1e4])('of values up to %d are right', async (size) => {
    const g = new Graph();
    const x = g.input(ROW);
    const above = g.op('GREATER', [x, scalar(g, size / 100)], typed('bool', ROW));
    g.output(g.op('SELECT_V2', [above, x, scalar(g, 0)], ROW));
    expect(await (await inRange(g, [-size, size])).snrDb()).toBeGreaterThan(38);
  });

  test('find the value that marks padding', async () => {
    const g = new Graph();
    g.output(g.op('NOT_EQUAL', [g.input([4]), scalar(g, -1)], typed('bool', [4])));
    const x = g.subgraph.inputs[0]!;
    g.output(g.op('MUL', [x, scalar(g, 2)], [4]));
    const samples = [[floats([4], [-1, -1.01, 7, -3])]];
    const { model } = await quantized(g.build(), { samples, allowDegraded: true });
    expect((await outputsOnLiteRt(model, samples))[0]).toEqual([0, 1, 1, 1]);
  });
});

describe('floats that become indices', () => {
  test('stay exact back to the input, and spare the features beside them', async () => {
    const g = new Graph();
    const sizes = [ints(g, [1, 8]), ints(g, [0], [])];
    const [id, features] = g.ops('SPLIT_V', [g.input([9]), ...sizes], [[1], [8]], {
      num_splits: 2,
    });
    const index = g.op('CAST', [g.op('SUB', [id!, scalar(g, 1)], [1])], typed('int32', [1]));
    g.output(
      g.op('ADD', [g.op('GATHER', [g.random([3000, 8]), index], [1, 8]), features!], [1, 8]),
    );
    const samples = [1, 1234, 2999, 3000].map((value) => [
      floats([9], [value, ...Array.from({ length: 8 }, g.next)]),
    ]);
    const outcome = await quantized(g.build(), { samples, allowDegraded: true });
    expect(outcome.report.inputs[0]!.type).toBe('float32');
    expect(outcome.layer('GATHER').precision).toBe('int8');
    expect(await outcome.snrDb()).toBeGreaterThan(38);
  });

  test('keep a table of them out of a weight recipe', async () => {
    const g = new Graph();
    const ids = g.input([2], { type: 'int32' });
    const order = g.constant(
      [3000],
      Array.from({ length: 3000 }, (_, i) => 2999 - i),
    );
    const index = g.op('CAST', [g.op('GATHER', [order, ids], [2])], typed('int32', [2]));
    g.output(g.op('GATHER', [g.random([3000, 8]), index], [2, 8]));
    const samples = [[{ type: 'int32' as const, shape: [2], data: Int32Array.of(0, 1501) }]];
    const outcome = await quantized(g.build(), { samples, recipe: 'dynamic_wi8_afp32' });
    expect(await outcome.snrDb()).toBeGreaterThan(42);
  });

  test('do not include a picture that is cast on its way out', async () => {
    const g = new Graph();
    g.output(g.op('CAST', [g.op('MUL', [g.input(ROW), scalar(g, 255)], ROW)], typed('int32', ROW)));
    expect((await inRange(g, [0, 1])).layer('MUL').precision).toBe('int8');
  });
});

describe('roots and quotients', () => {
  test.each(['static_wi8_ai8', 'static_wi8_ai16'])(
    'of a variance near zero are right under %s',
    async (recipe) => {
      const g = new Graph();
      const x = g.input(ROW);
      const mean = (of: number) => g.op('MEAN', [of, ints(g, [1])], [1, 1], { keep_dims: true });
      const square = (of: number, shape: number[]) => g.op('MUL', [of, of], shape);
      const variance = g.op('SUB', [mean(square(x, ROW)), square(mean(x), [1, 1])], [1, 1]);
      g.output(g.op('RSQRT', [g.op('ADD', [variance, scalar(g, 1e-3)], [1, 1])], [1, 1]));
      const samples = Array.from({ length: 24 }, (_, n) => [
        floats(
          ROW,
          Array.from({ length: 16 }, () => n / 6 - 2 + (n % 2 ? 4 * g.next() : 0)),
        ),
      ]);
      const outcome = await quantized(g.build(), { samples, recipe, allowDegraded: true });
      expect(await outcome.snrDb()).toBeGreaterThan(40);
    },
  );

  test.each(['RSQRT', 'SQRT', 'DIV'])('%s finishes on values below its range', async (op) => {
    const g = new Graph();
    const x = g.input(ROW);
    g.output(g.op(op, op === 'DIV' ? [scalar(g, 1), x] : [x], ROW));
    const outcome = await inRange(g, [0.5, 2], WIDE);
    expect(outcome.layer(op).precision).toBe('int16');
    const below = [[floats(ROW, [0, ...Array<number>(15).fill(op === 'DIV' ? 0 : -0.1)])]];
    expect((await outputsOnLiteRt(outcome.model, below))[0]!.every(Number.isFinite)).toBe(true);
  });
});

describe('long sums', () => {
  test('of an int16 MEAN are right', async () => {
    const g = new Graph();
    g.output(g.op('MEAN', [g.op('RELU', [g.input([1, 80000])], [1, 80000]), ints(g, [1])], [1]));
    expect(await (await inRange(g, [0.9, 1], WIDE)).snrDb()).toBeGreaterThan(50);
  });

  test.each([
    ['static_wi8_ai16', 4096],
    ['static_wi8_ai8', 80000],
    ['dynamic_wi8_afp32', 150000],
  ])('of a layer without a bias are right under %s', async (recipe, terms) => {
    const g = new Graph();
    const weights = g.constant([2, terms], new Float32Array(2 * terms).fill(1));
    g.output(g.op('FULLY_CONNECTED', [g.input([1, terms]), weights, null], [1, 2]));
    const outcome = await inRange(g, [0.9, 1], { recipe, allowDegraded: true });
    expect(outcome.layer('FULLY_CONNECTED').weights?.type).toBe('int8');
    expect(await outcome.snrDb()).toBeGreaterThan(32);
  });
});

describe('a quantization-aware export', () => {
  const trained = (scale: number, zeroPoint: number) => ({
    type: 'uint8' as const,
    quantization: { scales: [scale], zeroPoints: [zeroPoint] },
  });
  const rounded = (g: Graph, x: number, shape: number[], scale: number, zeroPoint: number) =>
    g.op('DEQUANTIZE', [g.op('QUANTIZE', [x], { shape, ...trained(scale, zeroPoint) })], shape);

  /** The output's trained range clips, as an activation would. */
  function exported(usesFakeQuant: boolean) {
    const g = new Graph();
    const x = rounded(g, g.input(ROW), ROW, 2 ** -7, 128);
    const weights = rounded(g, g.random([16, 16], {}, 0.4), [], 2 ** -8, 128);
    const sum = g.op('FULLY_CONNECTED', [x, weights, g.random([16])], ROW);
    const options = { min: 0, max: 255 / 256, num_bits: 8 };
    const y = usesFakeQuant
      ? g.op('FAKE_QUANT', [sum], ROW, options)
      : rounded(g, sum, ROW, 2 ** -8, 0);
    return g.output(y).build();
  }

  test.each([false, true])('keeps its trained scales (FAKE_QUANT: %s)', async (usesFakeQuant) => {
    const outcome = await quantized(exported(usesFakeQuant));
    expect(outcome.opNames()).toEqual(['FULLY_CONNECTED']);
    expect(outcome.report.layers.map(({ op, index }) => [op, index])).toEqual([
      ['FULLY_CONNECTED', 0],
    ]);
    const scales = outcome.operands('FULLY_CONNECTED').map((t) => t.quantization!.scales![0]);
    expect(scales).toEqual([2 ** -7, 2 ** -8, 2 ** -15, 2 ** -8]);
    expect(await outcome.snrDb()).toBeGreaterThan(48);
  });

  test('still clips under a weight recipe', async () => {
    const outcome = await quantized(exported(false), { recipe: 'weight_only_wi8_afp32' });
    expect(await outcome.snrDb()).toBeGreaterThan(60);
  });
});

describe('for TFLite Micro', () => {
  const slice = (shape: number[], lists: number[][], options: object) => (g: Graph) =>
    g.op('STRIDED_SLICE', [g.input([3, 4, 5]), ...lists.map((list) => ints(g, list))], shape, {
      ...options,
    });
  const graphs: Record<string, (g: Graph) => number> = {
    'a lone RELU6': (g) => g.op('RELU6', [g.op('MUL', [g.input(ROW), scalar(g, 20)], ROW)], ROW),
    'SPACE_TO_BATCH_ND that pads': (g) => {
      const inputs = [
        g.op('RELU', [g.input([1, 6, 4])], [1, 6, 4]),
        ints(g, [2]),
        ints(g, [1, 1], [1, 2]),
      ];
      return g.op('SPACE_TO_BATCH_ND', inputs, [2, 4, 4]);
    },
    GREATER: (g) => {
      const x = g.op('MUL', [g.input(ROW), scalar(g, 200)], ROW);
      const above = g.op('GREATER', [x, scalar(g, 2)], typed('bool', ROW));
      return g.op('SELECT_V2', [above, x, scalar(g, 0)], ROW);
    },
    BATCH_MATMUL: (g) => g.op('BATCH_MATMUL', [g.input([2, 3, 4]), g.random([2, 4, 5])], [2, 3, 5]),
    'CONCATENATION of 120': (g) => {
      const x = g.input(ROW);
      const parts = Array.from({ length: 120 }, (_, n) => (n % 7 ? x : g.random(ROW)));
      return g.op('CONCATENATION', parts, [120, 16], { axis: -2 });
    },
    'an int64 axis': (g) =>
      g.op('MEAN', [g.input([8, 2]), g.constant([1], [1], { type: 'int64' })], [8]),
    'a slice with an ellipsis': slice(
      [3, 4],
      [
        [0, 2],
        [0, 3],
        [1, 1],
      ],
      { ellipsis_mask: 1, shrink_axis_mask: 2 },
    ),
    'a slice with new axes': slice(
      [1, 1, 2, 5],
      [
        [0, 1, 0, 1],
        [0, 2, 0, 3],
        [1, 1, 1, 1],
      ],
      { new_axis_mask: 5, shrink_axis_mask: 2 },
    ),
    'a slice of fewer axes, with offsets': slice([2, 4, 5], [[1], [2], [1]], { offset: true }),
  };

  describe.each(['static_wi8_ai8', 'static_wi8_ai16'])('%s', (recipe) => {
    test.each(Object.keys(graphs))('%s is right', async (name) => {
      const g = new Graph();
      g.output(graphs[name]!(g));
      const { source, model, samples } = await inRange(g, [-1, 1], {
        recipe,
        target: 'micro',
        allowDegraded: true,
      });
      const actual = joinOutputs(await judge('micro.run', { model, samples }));
      expect(worstSnrDb(await outputsOnLiteRt(source, samples), actual)).toBeGreaterThan(32);
    });
  });
});
