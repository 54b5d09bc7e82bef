// Ops that move, choose or count elements, whose results must be exact.
import {
  atRunTime,
  bool,
  builtin,
  fed,
  float,
  int16,
  int32,
  int64,
  int8,
  ints,
  op,
  quantized,
  scalar,
  uint8,
  weights,
  within,
} from './op-case.js';
import type { Kind, OpCase } from './op-case.js';

const margins = (...widths: number[]) => ints(widths, [widths.length / 2, 2]);

const shapeCases = (kind: Kind) => [
  op('RESHAPE', [fed(kind, [2, 3, 4]), ints([4, -1])], kind),
  op('RESHAPE', [fed(kind, [2, 3, 4]), atRunTime(ints([-1, 2, 2]))], kind),
  op('RESHAPE', [fed(kind, [2, 3])], kind, { new_shape: [3, 2] }),
  op('SQUEEZE', [fed(kind, [1, 3, 1, 2])], kind, { squeeze_dims: [-2] }),
  op('SQUEEZE', [fed(kind, [1, 3, 1, 2])], kind, {}),
  op('EXPAND_DIMS', [fed(kind, [3, 2]), scalar(-1)], kind),
  op('SHAPE', [fed(kind, [3, 1, 2])], int32, { out_type: 'INT32' }),
  op('RANK', [fed(kind, [3, 1, 2])], int32),
  op('FILL', [ints([3, 7]), fed(kind, [])], kind),
];

function sliceCases(kind: Kind) {
  const x = fed(kind, [4, 5, 6]);
  const strided = (begin: number[], end: number[], steps: number[], masks = {}) =>
    op('STRIDED_SLICE', [x, ints(begin), ints(end), ints(steps)], kind, masks);
  return [
    op('SLICE', [x, ints([1, 0, 2]), ints([2, -1, 3])], kind),
    strided([0, 1, -5], [9, -1, 6], [2, 1, 3]),
    strided([3, -1, 4], [0, -9, 1], [-1, -2, -2], { end_mask: 1 }),
    strided([-2, 2, 0], [0, 4, 0], [1, 1, -1], { shrink_axis_mask: 1, begin_mask: 4, end_mask: 4 }),
    strided([0, 0, 1], [0, 0, 4], [1, 1, 2], { new_axis_mask: 1, ellipsis_mask: 2 }),
    strided([1, 2, 0], [2, 2, 3], [1, 1, 1], { offset: true }),
    strided([3], [1], [1]),
    op('SPLIT', [scalar(-1), x], [kind, kind, kind], { num_splits: 3 }),
    op('SPLIT_V', [x, ints([1, -1, 2]), scalar(1)], [kind, kind, kind], { num_splits: 3 }),
    op('UNPACK', [fed(kind, [3, 2, 5])], [kind, kind], { num: 2, axis: 1 }),
    op('DYNAMIC_UPDATE_SLICE', [x, fed(kind, [2, 5, 3]), fed(int32, [3], [-1, 4])], kind),
  ];
}

const joinCases = (kind: Kind) => [
  ...[0, 1, -1].map((axis) =>
    op(
      'CONCATENATION',
      [fed(kind, [2, 3, 37]), weights(kind, [2, 3, 37]), fed(kind, [2, 3, 37])],
      kind,
      { axis },
    ),
  ),
  op('CONCATENATION', [fed(kind, [2, 300]), fed(kind, [2, 3])], kind, { axis: 1 }),
  op('PACK', [fed(kind, [3, 5]), fed(kind, [3, 5])], kind, { values_count: 2, axis: -1 }),
  op('PAD', [fed(kind, [1, 4, 5, 3]), margins(0, 0, 1, 2, 0, 1, 0, 4)], kind),
  op('PADV2', [fed(kind, [4, 5]), margins(2, 1, 0, 3), fed(kind, [])], kind),
  ...['REFLECT', 'SYMMETRIC'].map((mode) =>
    op('MIRROR_PAD', [fed(kind, [3, 4, 2]), margins(2, 1, 0, 3, 1, 1)], kind, { mode }),
  ),
];

const layoutCases = (kind: Kind) => [
  op('TRANSPOSE', [fed(kind, [2, 19, 3, 21]), ints([0, 3, 1, 2])], kind),
  op('TRANSPOSE', [fed(kind, [2, 3, 4, 5]), ints([0, 2, 1, 3])], kind),
  op('BROADCAST_TO', [fed(kind, [3, 1]), ints([2, 3, 4])], kind),
  op('REVERSE_V2', [fed(kind, [2, 3, 4]), ints([1])], kind),
  op('SPACE_TO_BATCH_ND', [fed(kind, [2, 5, 4, 3]), ints([2, 3]), margins(1, 0, 4, 1)], kind),
  op('BATCH_TO_SPACE_ND', [fed(kind, [12, 3, 3, 2]), ints([2, 3]), margins(1, 0, 4, 1)], kind),
  ...[{}, { align_corners: true }, { half_pixel_centers: true }].map((options) =>
    op('RESIZE_NEAREST_NEIGHBOR', [fed(kind, [2, 4, 7, 3]), ints([9, 3])], kind, options),
  ),
];

const indexCases = (kind: Kind) => [
  op('GATHER', [fed(kind, [3, 5, 2]), fed(int32, [2, 2], [0, 4])], kind, { axis: 1 }),
  op('GATHER', [fed(kind, [2, 3, 5]), fed(int64, [2, 4], [0, 4])], kind, {
    axis: -1,
    batch_dims: 1,
  }),
  op('GATHER_ND', [fed(kind, [3, 4, 5]), fed(int32, [6, 2], [0, 2])], kind),
  op('SELECT', [fed(bool, [3]), fed(kind, [3, 3]), fed(kind, [3, 3])], kind),
  op('SELECT_V2', [fed(bool, [3]), fed(kind, [2, 1, 3]), fed(kind, [3, 1])], kind),
  op('TOPK_V2', [fed(kind, [3, 40]), scalar(7)], [kind, int32]),
  ...['MAXIMUM', 'MINIMUM'].map((name) =>
    op(name, [fed(kind, [2, 1, 5]), fed(kind, [3, 5])], kind),
  ),
  ...['REDUCE_MAX', 'REDUCE_MIN'].map((name) =>
    op(name, [fed(kind, [2, 3, 5]), ints([0, -1])], kind, {}),
  ),
];

const casesWithoutInt16 = (kind: Kind) => [
  op('TILE', [fed(kind, [2, 1, 3]), ints([2, 3, 2])], kind),
  op('DEPTH_TO_SPACE', [fed(kind, [2, 2, 3, 12])], kind, { block_size: 2 }),
  op('SPACE_TO_DEPTH', [fed(kind, [2, 6, 3, 2])], kind, { block_size: 3 }),
  op('ARG_MAX', [fed(kind, [3, 30, 2]), scalar(1)], int32, { output_type: 'INT32' }),
  op('ARG_MIN', [fed(kind, [3, 30]), scalar(-1)], int64, { output_type: 'INT64' }),
  op('SCATTER_ND', [ints([3, 0, 3], [3, 1]), fed(kind, [3, 2]), ints([5, 2])], kind),
  op('MATRIX_DIAG', [fed(kind, [2, 3])], kind),
  op('MATRIX_SET_DIAG', [fed(kind, [2, 3, 4]), fed(kind, [2, 3])], kind),
  op(
    'SPARSE_TO_DENSE',
    [ints([0, 1, 2, 3], [2, 2]), ints([3, 4]), fed(kind, [2]), fed(kind, [])],
    kind,
    {},
  ),
];

const plainNumberCases = (kind: Kind) => [
  op('ZEROS_LIKE', [fed(kind, [3, 2])], kind),
  op('RANGE', [atRunTime(scalar(9, kind)), scalar(-2, kind), scalar(-3, kind)], kind),
  op('ONE_HOT', [fed(int32, [2, 3], [-1, 4]), scalar(4), scalar(5, kind), scalar(-1, kind)], kind, {
    axis: 1,
  }),
  op('REVERSE_SEQUENCE', [fed(kind, [4, 3, 2]), fed(int32, [3], [1, 4])], kind, {
    seq_dim: 0,
    batch_dim: 1,
  }),
  op('UNIQUE', [{ ...fed(kind, [6]), data: [3, 1, 3, 0, 1, 7] }], [kind, int32], {
    idx_out_type: 'INT32',
  }),
  op('BUCKETIZE', [fed(kind, [20], [-4, 4])], int32, { boundaries: [-2, 0, 1.5] }),
  op('WHERE', [{ ...fed(kind, [2, 2]), data: [0, 2, -1, 0] }], int64),
  op('DILATE', [fed(kind, [2, 3]), ints([3, 2]), fed(kind, [])], kind),
  builtin(op('SEGMENT_SUM', [fed(kind, [4, 3]), ints([0, 0, 1, 2])], kind)),
  ...['SUM', 'PROD', 'MAX', 'MIN'].map((fold) =>
    op(
      `UNSORTED_SEGMENT_${fold}`,
      [fed(kind, [2, 2, 3]), ints([2, -1, 0, 2], [2, 2]), scalar(4)],
      kind,
    ),
  ),
];

const perRow = (type: Kind['type']): Kind => ({
  type,
  quantization: { scales: [0.5, 0.02, 0.3, 1.1], zeroPoints: [0, 0, 0, 0], axis: 0 },
});
const tables = [
  float,
  quantized('int8', 0.02),
  quantized('int4', 0.3),
  perRow('int8'),
  perRow('int4'),
  perRow('int2'),
];
const sparseRows = {
  traversalOrder: [0, 1],
  dimensions: [
    { denseSize: 2 },
    { segments: { values: [0, 2, 3] }, indices: { values: [0, 2, 1] } },
  ],
};
const castKinds: Kind[] = [float, bool, int32, int64, { type: 'uint8' }, { type: 'int16' }];

export const movementCases: OpCase[] = [
  ...[float, int8, int16].flatMap((kind) =>
    [shapeCases, sliceCases, joinCases, layoutCases, indexCases].flatMap((family) => family(kind)),
  ),
  ...[float, int8, int32].flatMap(casesWithoutInt16),
  ...[float, int32].flatMap(plainNumberCases),
  ...joinCases(uint8),
  ...within(1, [
    op('CONCATENATION', [fed(uint8, [2, 30]), fed(quantized('uint8', 0.011, 3), [2, 30])], uint8, {
      axis: 1,
    }),
  ]),
  op('WHERE', [fed(bool, [3, 4, 2])], int64),
  op('BROADCAST_ARGS', [atRunTime(ints([3, 1])), ints([2, 1, 4])], int32),
  op('BITCAST', [fed(int32, [3])], { type: 'int16' }),
  op('BITCAST', [fed({ type: 'uint8' }, [3, 4])], int32),
  op('DENSIFY', [{ ...float, shape: [2, 3], data: [1, 2, 3], sparsity: sparseRows }], float),
  ...tables.map((table) =>
    builtin(op('EMBEDDING_LOOKUP', [fed(int32, [5], [0, 3]), weights(table, [4, 8])], float)),
  ),
  op('EMBEDDING_LOOKUP', [fed(int32, [5], [0, 3]), weights(int8, [4, 2, 3])], int8),
  ...castKinds.flatMap((from) =>
    castKinds.map((to) => op('CAST', [fed(from, [9], from === bool ? undefined : [0, 3])], to)),
  ),
  op('CAST', [fed(float, [5])], { type: 'complex64' }),
  op('CAST', [fed({ type: 'complex64' }, [5])], float),
  op('CAST', [fed(float, [5])], { type: 'float16' }),
];
