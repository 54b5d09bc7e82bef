// Graphs on which the plain integer form gives wrong numbers or stops the inference.
import { describe, expect, test } from 'vitest';

import { judge } from '../../support/judge.mjs';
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
  return quantized(model, { samples: await samplesFor(model, 8, range), ...options });
}

describe('comparisons', () => {
  test.each([1e-4, 1e4])('of values up to %d are right', async (size) => {
    const g = new Graph();
    const x = g.input(ROW);
    const above = g.op('GREATER', [x, scalar(g, size / 100)], typed('bool', ROW));
    g.output(g.op('SELECT_V2', [above, x, scalar(g, 0)], ROW));
    expect(await (await inRange(g, [-size, size])).snrDb()).toBeGreaterThan(38);
  });

  test.each(
    ['GREATER', 'GREATER_EQUAL', 'LESS', 'LESS_EQUAL'].flatMap((op) =>
      [1500, -700].flatMap((threshold) =>
        [false, true].map((isLeft) => ({ op, threshold, isLeft })),
      ),
    ),
  )(
    '$op flips no value beside $threshold (on the left: $isLeft)',
    async ({ op, threshold, isLeft }) => {
      const g = new Graph();
      const [x, limit] = [g.input([5]), scalar(g, threshold)];
      g.output(g.op(op, isLeft ? [limit, x] : [x, limit], typed('bool', [5])));
      g.output(g.op('MUL', [x, scalar(g, 2)], [5]));
      const samples = [[floats([5], [-1000, threshold - 1, threshold, threshold + 1, 4000])]];
      const { source, model, report } = await quantized(g.build(), { samples });
      expect(report.inputs[0]!.type).toBe('int8');
      const [expected] = await outputsOnLiteRt(source, samples);
      expect((await outputsOnLiteRt(model, samples))[0]).toEqual(expected);
    },
  );

  test('of int16 values with unlike ranges are right', async () => {
    const g = new Graph();
    g.output(g.op('LESS', [g.input([3]), g.input([3])], typed('bool', [3])));
    const samples = [[floats([3], [100, 300, 200]), floats([3], [200, 200, 9000])]];
    const outcome = await quantized(g.build(), { samples, ...WIDE });
    expect(outcome.layer('LESS').precision).toBe('int16');
    expect(await outputsOnLiteRt(outcome.model, samples)).toEqual([[1, 0, 1]]);
  });

  test('with zero, in WHERE, tell small values from it', async () => {
    const g = new Graph();
    const x = g.input([3]);
    g.output(g.op('WHERE', [x], { shape: [2, 1], type: 'int64' }), g.op('MUL', [x, x], [3]));
    const samples = [[floats([3], [0, 1e-4, 1])]];
    const { model } = await quantized(g.build(), { samples });
    expect((await outputsOnLiteRt(model, samples))[0]).toEqual([1, 2]);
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
      g.output(g.op('MUL', [x, scalar(g, 2)], ROW));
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

test('DIV is right for numerators far below their range', async () => {
  const g = new Graph();
  g.output(g.op('DIV', [g.input([3]), g.input([3])], [3]));
  const samples = [[floats([3], [0.25, 1, 1]), floats([3], [1, 0.03, 1])]];
  const outcome = await quantized(g.build(), { samples });
  expect(outcome.layer('DIV').precision).toBe('int8');
  const small = [[floats([3], [0.004, 0.008, 0.016]), floats([3], [1, 1, 1])]];
  expect(Math.max(...(await outputsOnLiteRt(outcome.model, small))[0]!)).toBeLessThan(0.2);
});

describe('an output far narrower than its inputs', () => {
  const fused = (name: string) => ({ fused_activation_function: name });
  const layer = (g: Graph, x: number) =>
    g.op(
      'FULLY_CONNECTED',
      [
        x,
        g.constant(
          [16, 16],
          Array.from({ length: 256 }, (_, i) => +(i % 17 === 0)),
        ),
        null,
      ],
      ROW,
      fused('RELU6'),
    );
  const graphs: Record<string, (g: Graph, x: number) => number> = {
    RELU6: (g, x) => g.op('RELU6', [x], ROW),
    ADD: (g, x) => g.op('ADD', [x, x], ROW, fused('RELU_N1_TO_1')),
    MUL: (g, x) => g.op('MUL', [x, x], ROW, fused('RELU6')),
    'MUL before MINIMUM': (g, x) => g.op('MINIMUM', [g.op('MUL', [x, x], ROW), scalar(g, 6)], ROW),
    MINIMUM: (g, x) => g.op('MINIMUM', [g.op('ABS', [x], ROW), scalar(g, 0.01)], ROW),
    FULLY_CONNECTED: layer,
    'a bias': (g, x) =>
      g.op(
        'FULLY_CONNECTED',
        [x, g.random([2, 16], {}, 1e-9), g.constant([2], [1e8, 1e8])],
        [1, 2],
        fused('RELU6'),
      ),
  };

  describe.each(['static_wi8_ai8', 'static_wi8_ai16'])('under %s', (recipe) => {
    // Values far from zero, where an input's step would outweigh the output's whole range.
    test.each(Object.keys(graphs).flatMap((op) => [1e3, 1e8].map((size) => ({ op, size }))))(
      'is right for $op on values of $size',
      async ({ op, size }) => {
        const g = new Graph();
        const x = g.input(ROW);
        g.output(graphs[op]!(g, x), g.op('ABS', [x], ROW));
        const values = Array.from({ length: 16 }, (_, i) => (size * (i - 7.5)) / 8);
        const outcome = await quantized(g.build(), { samples: [[floats(ROW, values)]], recipe });
        expect(await outcome.snrDb()).toBeGreaterThan(40);
      },
    );
  });

  test.each(['RELU6', 'FULLY_CONNECTED'])('loads when %s stays far below 6', async (op) => {
    const g = new Graph();
    const x = g.input(ROW);
    g.output(graphs[op]!(g, x), g.op('ABS', [x], ROW));
    expect(await (await inRange(g, [-1e-5, 1e-5], WIDE)).snrDb()).toBeGreaterThan(80);
  });
});

test.each([
  ['GELU', 'static_wi8_ai16', 1e3],
  ['EXP', 'static_wi8_ai16', 1e3],
  ['TANH', 'static_wi8_ai16', 1e7],
  ['LOGISTIC', 'static_wi8_ai16', 1e7],
  ['LOG_SOFTMAX', 'static_wi8_ai8', 1e3],
])('%s is right under %s on values up to %d', async (op, recipe, size) => {
  const g = new Graph();
  const x = g.input(ROW);
  g.output(g.op(op, [x], ROW), g.op('ABS', [x], ROW));
  const values = Array.from({ length: 16 }, (_, i) =>
    i < 4 ? -size / (i + 1) : op === 'GELU' || op === 'EXP' ? i / 4 - 2 : size / i,
  );
  const outcome = await quantized(g.build(), { samples: [[floats(ROW, values)]], recipe });
  expect(await outcome.snrDb()).toBeGreaterThan(35);
});

test.each([
  { mode: 'int8', bits: 4, leastSnrDb: 40 },
  { mode: 'int16', bits: 8, leastSnrDb: 80 },
] as const)(
  'a huge bias is right under $mode with $bits-bit weights',
  async ({ leastSnrDb, ...spec }) => {
    const g = new Graph();
    const weights = g.constant([2, 4096], new Float32Array(8192).fill(1));
    const bias = spec.mode === 'int8' ? 1e7 : 1e5;
    g.output(
      g.op('FULLY_CONNECTED', [g.input([1, 4096]), weights, g.constant([2], [bias, bias])], [1, 2]),
    );
    const outcome = await inRange(g, [0.9, 1], { recipe: recipeOf(spec) });
    expect(await outcome.snrDb()).toBeGreaterThan(leastSnrDb);
  },
);

describe('long sums', () => {
  test('in float do not clip a variance beyond the calibrated ones', async () => {
    const g = new Graph();
    const x = g.input([1, 80000]);
    const variance = g.op('MEAN', [g.op('MUL', [x, x], [1, 80000]), ints(g, [1])], [1]);
    g.output(g.op('RSQRT', [g.op('ADD', [variance, scalar(g, 1e-5)], [1])], [1]));
    const outcome = await inRange(g, [0, 1], WIDE);
    const larger = await samplesFor(outcome.source, 1, [0.9, 1]);
    expect(await outcome.snrDb(larger)).toBeGreaterThan(50);
  });

  test('in float leave room in the int16 values that they normalize', async () => {
    const g = new Graph();
    const shape = [1, 80000];
    const x = g.input(shape);
    g.output(g.op('SUB', [x, g.op('MEAN', [x, ints(g, [1])], [1])], shape));
    const outcome = await inRange(g, [0, 1], WIDE);
    const skewed = floats(
      shape,
      Array.from({ length: 80000 }, (_, i) => (i % 10 ? 0.1 : 1)),
    );
    expect(await outcome.snrDb([[skewed]])).toBeGreaterThan(60);
  });

  test('of an int8 L2_NORMALIZATION without a stored shape are right', async () => {
    const g = new Graph();
    const row = g.op('RESHAPE', [g.input([40000]), ints(g, [1, 40000])], []);
    g.output(g.op('L2_NORMALIZATION', [row], []));
    expect(await (await inRange(g, [0.9, 1])).snrDb()).toBeGreaterThan(40);
  });

  test('of a dynamic CONV_2D are right', async () => {
    const g = new Graph();
    const weights = Float32Array.from({ length: 2 * 4096 }, (_, i) => (i < 4096 ? 1 : 2));
    const inputs = [g.input([1, 1, 1, 4096]), g.constant([2, 1, 1, 4096], weights), g.random([2])];
    g.output(g.op('CONV_2D', inputs, [1, 1, 1, 2], SAME));
    const outcome = await inRange(g, [0.9, 1], { recipe: 'dynamic_wi8_afp32' });
    expect(outcome.layer('CONV_2D').weights?.type).toBe('int8');
    expect(await outcome.snrDb()).toBeGreaterThan(38);
  });

  test('of an int16 SOFTMAX leave the winner its share', async () => {
    const g = new Graph();
    const shape = [1, 30000];
    const x = g.input(shape);
    g.output(g.op('SOFTMAX', [x], shape, { beta: 1 }), g.op('ABS', [x], shape));
    const samples = [[floats(shape, [30, ...Array<number>(29999).fill(0)])]];
    expect(await (await quantized(g.build(), { samples, ...WIDE })).snrDb()).toBeGreaterThan(60);
  });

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
    'SOFTMAX of 1024 equal values': (g) => {
      const zeros = g.op('MUL', [g.input([1, 1024]), scalar(g, 1e-4)], [1, 1024]);
      return g.op('SOFTMAX', [zeros], [1, 1024], { beta: 1 });
    },
    'an int64 axis': (g) =>
      g.op(
        'ARG_MAX',
        [
          g.op('MUL', [g.input([8, 2]), g.constant([2], [1, 3])], [8, 2]),
          g.constant([], [1], { type: 'int64' }),
        ],
        typed('int32', [8]),
        { output_type: 'INT32' },
      ),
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
    'a slice of fewer axes': slice([2, 4, 5], [[1], [3], [1]], {}),
    'a slice with offsets': slice(
      [2, 2, 2],
      [
        [1, 1, 1],
        [2, 2, 2],
        [1, 1, 1],
      ],
      { offset: true },
    ),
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
