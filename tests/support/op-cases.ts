// One small float graph for each op that has an integer kernel.
import type { OperatorOptions } from 'bitpress';

import { Graph, SAME } from './models.js';

export interface OpCase {
  /** Adds the op and its operands, and returns its outputs. */
  build: (graph: Graph) => number | number[];
  /** Of the samples. The default is [-1, 1]. */
  range?: [number, number];
}

const IMAGE = [1, 4, 4, 8];

const POOL = { padding: 'VALID', stride_w: 2, stride_h: 2, filter_width: 2, filter_height: 2 };
const POSITIVE: [number, number] = [0.5, 2];

export const ints = (g: Graph, values: number[], shape = [values.length]) =>
  g.constant(shape, values, { type: 'int32' });

const state = (g: Graph, shape: number[]) => g.tensor({ shape, isVariable: true });
const bools = (shape: number[]) => ({ shape, type: 'bool' as const });
const int32s = (shape: number[]) => ({ shape, type: 'int32' as const });

/** An op on one image, followed by constant int32 operands. */
function onImage(
  op: string,
  shape: number[],
  operands: number[][] = [],
  options?: OperatorOptions,
) {
  const build = (g: Graph) =>
    g.op(op, [g.input(IMAGE), ...operands.map((values) => ints(g, values))], shape, options);
  return { build };
}

const unary = (op: string, options?: OperatorOptions) => onImage(op, IMAGE, [], options);
const reduction = (op: string) => onImage(op, [1, 4, 8], [[1]]);
const binary = (op: string) => ({
  build: (g: Graph) => g.op(op, [g.input(IMAGE), g.input([8])], IMAGE),
});
const comparison = (op: string) => ({
  build: (g: Graph) => g.op(op, [g.input(IMAGE), g.input(IMAGE)], bools(IMAGE)),
});
const argExtreme = (op: string) => ({
  build: (g: Graph) =>
    g.op(op, [g.input(IMAGE), ints(g, [3], [])], int32s([1, 4, 4]), { output_type: 'INT32' }),
});
/** Six indices below `count`, from a float input. */
const largestOf = (g: Graph, count: number) =>
  g.op('ARG_MAX', [g.input([6, count]), ints(g, [1], [])], int32s([6]), { output_type: 'INT32' });
const paddings = (g: Graph) => ints(g, [0, 0, 1, 1, 1, 1, 0, 0], [4, 2]);
const select = (op: string) => ({
  build(g: Graph) {
    const mask = g.constant([2, 2], [1, 0, 0, 1], { type: 'bool' });
    return g.op(op, [mask, g.input([2, 2]), g.input([2, 2])], [2, 2]);
  },
});

const weightedCases: Record<string, OpCase> = {
  CONV_2D: {
    build: (g) =>
      g.op('CONV_2D', [g.input(IMAGE), g.random([6, 3, 3, 8]), g.random([6])], [1, 4, 4, 6], SAME),
  },
  DEPTHWISE_CONV_2D: {
    build: (g) =>
      g.op('DEPTHWISE_CONV_2D', [g.input(IMAGE), g.random([1, 3, 3, 8]), g.random([8])], IMAGE, {
        ...SAME,
        depth_multiplier: 1,
      }),
  },
  TRANSPOSE_CONV: {
    build(g) {
      const shape = [1, 8, 8, 6];
      const inputs = [ints(g, shape), g.random([6, 3, 3, 8]), g.input(IMAGE), g.random([6])];
      return g.op('TRANSPOSE_CONV', inputs, shape, { padding: 'SAME', stride_w: 2, stride_h: 2 });
    },
  },
  FULLY_CONNECTED: {
    build: (g) =>
      g.op('FULLY_CONNECTED', [g.input([3, 64]), g.random([8, 64]), g.random([8])], [3, 8]),
  },
  BATCH_MATMUL: {
    build: (g) => g.op('BATCH_MATMUL', [g.input([2, 3, 16]), g.random([2, 16, 6])], [2, 3, 6]),
  },
  UNIDIRECTIONAL_SEQUENCE_LSTM: {
    build(g) {
      const gates = (shape: number[]) => [0, 1, 2, 3].map(() => g.random(shape));
      const absent = (count: number) => Array<null>(count).fill(null);
      const weights = [
        ...gates([8, 4]),
        ...gates([8, 8]),
        ...absent(3),
        ...gates([8]),
        ...absent(2),
      ];
      const inputs = [
        g.input([1, 3, 4]),
        ...weights,
        state(g, [1, 8]),
        state(g, [1, 8]),
        ...absent(4),
      ];
      return g.op('UNIDIRECTIONAL_SEQUENCE_LSTM', inputs, [1, 3, 8], {
        fused_activation_function: 'TANH',
      });
    },
  },
  SVDF: {
    build(g) {
      const inputs = [
        g.input([1, 16]),
        g.random([8, 16]),
        g.random([8, 2]),
        g.random([8]),
        state(g, [1, 16]),
      ];
      return g.op('SVDF', inputs, [1, 8], { rank: 1, fused_activation_function: 'RELU' });
    },
  },
  EMBEDDING_LOOKUP: {
    build: (g) => g.op('EMBEDDING_LOOKUP', [largestOf(g, 10), g.random([10, 64])], [6, 64]),
  },
};

export const opCases: Record<string, OpCase> = {
  ...weightedCases,
  ADD: binary('ADD'),
  SUB: binary('SUB'),
  MUL: binary('MUL'),
  DIV: { ...binary('DIV'), range: POSITIVE },
  SQUARED_DIFFERENCE: binary('SQUARED_DIFFERENCE'),
  MAXIMUM: binary('MAXIMUM'),
  MINIMUM: binary('MINIMUM'),
  MEAN: reduction('MEAN'),
  SUM: reduction('SUM'),
  REDUCE_PROD: { ...reduction('REDUCE_PROD'), range: [0.8, 1.2] },
  REDUCE_MIN: reduction('REDUCE_MIN'),
  REDUCE_MAX: reduction('REDUCE_MAX'),
  ABS: unary('ABS'),
  EXP: unary('EXP'),
  LOG: { ...unary('LOG'), range: POSITIVE },
  SQRT: { ...unary('SQRT'), range: POSITIVE },
  RSQRT: { ...unary('RSQRT'), range: POSITIVE },
  ELU: unary('ELU'),
  GELU: unary('GELU'),
  HARD_SWISH: unary('HARD_SWISH'),
  LEAKY_RELU: unary('LEAKY_RELU', { alpha: 0.2 }),
  PRELU: { build: (g) => g.op('PRELU', [g.input(IMAGE), g.random([1, 1, 8])], IMAGE) },
  RELU: unary('RELU'),
  RELU6: unary('RELU6'),
  RELU_N1_TO_1: unary('RELU_N1_TO_1'),
  RELU_0_TO_1: unary('RELU_0_TO_1'),
  EQUAL: comparison('EQUAL'),
  NOT_EQUAL: comparison('NOT_EQUAL'),
  LESS: comparison('LESS'),
  LESS_EQUAL: comparison('LESS_EQUAL'),
  GREATER: comparison('GREATER'),
  GREATER_EQUAL: comparison('GREATER_EQUAL'),
  ARG_MAX: argExtreme('ARG_MAX'),
  ARG_MIN: argExtreme('ARG_MIN'),
  WHERE: {
    build: (g) => g.op('WHERE', [g.input([2, 3])], { shape: [6, 2], type: 'int64' }),
    range: POSITIVE,
  },
  SOFTMAX: unary('SOFTMAX', { beta: 1 }),
  LOGISTIC: unary('LOGISTIC'),
  TANH: unary('TANH'),
  LOG_SOFTMAX: unary('LOG_SOFTMAX'),
  L2_NORMALIZATION: unary('L2_NORMALIZATION'),
  AVERAGE_POOL_2D: onImage('AVERAGE_POOL_2D', [1, 2, 2, 8], [], POOL),
  MAX_POOL_2D: onImage('MAX_POOL_2D', [1, 2, 2, 8], [], POOL),
  RESHAPE: onImage('RESHAPE', [16, 8], [[16, 8]]),
  SQUEEZE: onImage('SQUEEZE', [4, 4, 8], [], { squeeze_dims: [0] }),
  EXPAND_DIMS: onImage('EXPAND_DIMS', [1, ...IMAGE], [[0]]),
  TRANSPOSE: onImage('TRANSPOSE', [1, 8, 4, 4], [[0, 3, 1, 2]]),
  SLICE: onImage(
    'SLICE',
    [1, 2, 2, 8],
    [
      [0, 1, 1, 0],
      [1, 2, 2, 8],
    ],
  ),
  STRIDED_SLICE: onImage('STRIDED_SLICE', [1, 2, 2, 8], [[0, 0, 0, 0], IMAGE, [1, 2, 2, 1]]),
  SPLIT: {
    build: (g) =>
      g.ops(
        'SPLIT',
        [ints(g, [3], []), g.input(IMAGE)],
        [
          [1, 4, 4, 4],
          [1, 4, 4, 4],
        ],
        { num_splits: 2 },
      ),
  },
  SPLIT_V: {
    build: (g) =>
      g.ops(
        'SPLIT_V',
        [g.input([2, 8]), ints(g, [3, 5]), ints(g, [1], [])],
        [
          [2, 3],
          [2, 5],
        ],
        { num_splits: 2 },
      ),
  },
  UNPACK: { build: (g) => g.ops('UNPACK', [g.input([2, 8])], [[8], [8]], { num: 2, axis: 0 }) },
  PAD: { build: (g) => g.op('PAD', [g.input(IMAGE), paddings(g)], [1, 6, 6, 8]) },
  PADV2: {
    build: (g) => g.op('PADV2', [g.input(IMAGE), paddings(g), g.constant([], [1.5])], [1, 6, 6, 8]),
  },
  MIRROR_PAD: {
    build: (g) =>
      g.op('MIRROR_PAD', [g.input(IMAGE), paddings(g)], [1, 6, 6, 8], { mode: 'REFLECT' }),
  },
  SPACE_TO_DEPTH: onImage('SPACE_TO_DEPTH', [1, 2, 2, 32], [], { block_size: 2 }),
  DEPTH_TO_SPACE: onImage('DEPTH_TO_SPACE', [1, 8, 8, 2], [], { block_size: 2 }),
  SPACE_TO_BATCH_ND: {
    build: (g) =>
      g.op(
        'SPACE_TO_BATCH_ND',
        [g.input(IMAGE), ints(g, [2, 2]), ints(g, [1, 1, 1, 1], [2, 2])],
        [4, 3, 3, 8],
      ),
  },
  BATCH_TO_SPACE_ND: {
    build: (g) =>
      g.op(
        'BATCH_TO_SPACE_ND',
        [g.input([4, 2, 2, 8]), ints(g, [2, 2]), ints(g, [0, 0, 0, 0], [2, 2])],
        IMAGE,
      ),
  },
  RESIZE_BILINEAR: onImage('RESIZE_BILINEAR', [1, 8, 8, 8], [[8, 8]], { half_pixel_centers: true }),
  RESIZE_NEAREST_NEIGHBOR: onImage('RESIZE_NEAREST_NEIGHBOR', [1, 8, 8, 8], [[8, 8]]),
  GATHER: onImage('GATHER', [1, 2, 4, 8], [[3, 0]], { axis: 1 }),
  GATHER_ND: {
    build: (g) => g.op('GATHER_ND', [g.input([4, 8]), ints(g, [3, 1], [2, 1])], [2, 8]),
  },
  BROADCAST_TO: {
    build: (g) =>
      g.op('BROADCAST_TO', [g.input([8]), ints(g, [2, 8])], [2, 8], undefined, { version: 2 }),
  },
  TILE: onImage('TILE', [1, 8, 4, 8], [[1, 2, 1, 1]]),
  REVERSE_V2: onImage('REVERSE_V2', IMAGE, [[1]]),
  REVERSE_SEQUENCE: onImage('REVERSE_SEQUENCE', IMAGE, [[3]], { seq_dim: 1, batch_dim: 0 }),
  FILL: { build: (g) => g.op('FILL', [ints(g, [2, 3]), g.input([])], [2, 3]) },
  TOPK_V2: {
    build: (g) =>
      g.ops('TOPK_V2', [g.input([4, 8]), ints(g, [2], [])], [[4, 2], int32s([4, 2])]).slice(0, 1),
  },
  CONCATENATION: {
    build: (g) => g.op('CONCATENATION', [g.input([2, 3]), g.input([2, 5])], [2, 8], { axis: 1 }),
  },
  PACK: {
    build: (g) => g.op('PACK', [g.input([8]), g.input([8])], [2, 8], { values_count: 2, axis: 0 }),
  },
  SELECT: select('SELECT'),
  SELECT_V2: select('SELECT_V2'),
  DYNAMIC_UPDATE_SLICE: {
    build: (g) =>
      g.op('DYNAMIC_UPDATE_SLICE', [g.input([4, 8]), g.input([1, 8]), ints(g, [2, 0])], [4, 8]),
  },
  SCATTER_ND: {
    build: (g) =>
      g.op('SCATTER_ND', [ints(g, [3, 0], [2, 1]), g.input([2, 8]), ints(g, [4, 8])], [4, 8]),
  },
};

/** For the ops that have weights only where their data is a large constant. */
export const tableCases: Record<string, OpCase> = {
  GATHER: { build: (g) => g.op('GATHER', [g.random([20, 64]), largestOf(g, 20)], [6, 64]) },
  GATHER_ND: {
    build(g) {
      const ids = g.op('RESHAPE', [largestOf(g, 20), ints(g, [6, 1])], int32s([6, 1]));
      return g.op('GATHER_ND', [g.random([20, 64]), ids], [6, 64]);
    },
  },
};

export function caseGraph({ build }: OpCase): Graph {
  const graph = new Graph(1);
  for (const output of [build(graph)].flat()) graph.output(output);
  return graph;
}
