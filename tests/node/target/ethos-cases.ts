// Float graphs on both sides of each limit that Vela sets for an Ethos-U.
import type { OperatorOptions } from 'bitpress';
import { Graph, SAME } from '../../support/models.js';
import { ints, type OpCase } from '../../support/op-cases.js';

type Build = OpCase['build'];
type Padding = 'SAME' | 'VALID';
type Pair = [height: number, width: number];

const PADDINGS: Padding[] = ['SAME', 'VALID'];

const slid = (extent: number, window: number, stride: number, padding: Padding) =>
  Math.ceil((padding === 'SAME' ? extent : extent - window + 1) / stride);

function convolution(
  op: string,
  stride: number,
  padding: Padding,
  { dilation = 1, depth = 4, window = 3 } = {},
): Build {
  const side = slid(16, (window - 1) * dilation + 1, stride, padding);
  const isDepthwise = op === 'DEPTHWISE_CONV_2D';
  const filter = isDepthwise ? [1, window, window, 8] : [8, window, window, depth];
  return (g) =>
    g.op(op, [g.input([1, 16, 16, 4]), g.random(filter), g.random([8])], [1, side, side, 8], {
      ...{ padding, stride_h: stride, stride_w: stride },
      ...{ dilation_h_factor: dilation, dilation_w_factor: dilation },
      ...(isDepthwise && { depth_multiplier: 2 }),
    });
}

function pool(op: string, [height, width]: Pair, stride: number, padding: Padding): Build {
  const [rows, columns] = [height + 12, width + 12];
  const shape = [1, slid(rows, height, stride, padding), slid(columns, width, stride, padding), 1];
  return (g) =>
    g.op(op, [g.input([1, rows, columns, 1])], shape, {
      ...{ padding, stride_h: stride, stride_w: stride },
      ...{ filter_height: height, filter_width: width },
    });
}

function transposed(from: Pair, kernel: Pair, stride: Pair, padding: Padding): Build {
  const grown = (axis: number) =>
    from[axis] * stride[axis] + (padding === 'SAME' ? 0 : Math.max(kernel[axis] - stride[axis], 0));
  const shape = [1, grown(0), grown(1), 4];
  return (g) =>
    g.op(
      'TRANSPOSE_CONV',
      [ints(g, shape), g.random([4, ...kernel, 4]), g.input([1, ...from, 4]), g.random([4])],
      shape,
      { padding, stride_h: stride[0], stride_w: stride[1] },
    );
}

/** An op on one input, followed by constant int32 operands. */
const on =
  (op: string, from: number[], to: number[], operands: number[][] = [], options = {}): Build =>
  (g) =>
    g.op(op, [g.input(from), ...operands.map((values) => ints(g, values))], to, options);

const reduction = (op: string, from: number[], axes: number[]) =>
  on(
    op,
    from,
    from.map((extent, axis) => (axes.includes(axis) ? 1 : extent)),
    [axes],
    { keep_dims: true },
  );

const argMax =
  (from: number[], axis: number): Build =>
  (g) => {
    const shape = from.filter((_, other) => other !== axis);
    const inputs = [g.input(from), ints(g, [axis], [])];
    return g.op('ARG_MAX', inputs, { shape, type: 'int32' }, { output_type: 'INT32' });
  };

const permuted = (from: number[], order: number[]) =>
  on(
    'TRANSPOSE',
    from,
    order.map((axis) => from[axis]),
    [order],
  );

function sliced(strides: number[]): Build {
  const from = [2, 4, 4, 4];
  const to = from.map((extent, axis) => extent / Math.abs(strides[axis]));
  const zeros = [0, 0, 0, 0];
  return on('STRIDED_SLICE', from, to, [zeros, zeros, strides], { begin_mask: 15, end_mask: 15 });
}

const padded =
  (op: string, axis: number, options?: OperatorOptions): Build =>
  (g) => {
    const from = [2, 4, 4, 4];
    const margins = from.flatMap((_, other) => (other === axis ? [1, 1] : [0, 0]));
    const to = from.map((extent, other) => extent + (other === axis ? 2 : 0));
    return g.op(op, [g.input(from), ints(g, margins, [4, 2])], to, options);
  };

/** A dilated convolution, as TensorFlow writes it when it cannot fuse the three ops. */
const dilatedInBatches =
  (op: string, margin: number, crop: number): Build =>
  (g) => {
    const block = ints(g, [2, 2]);
    const margins = (size: number) => ints(g, [size, size, size, size], [2, 2]);
    const square = (batch: number, side: number) => [batch, side, side, 4];
    const inputs = [g.input(square(1, 8)), block, margins(margin)];
    let x = g.op('SPACE_TO_BATCH_ND', inputs, square(4, 4 + margin));
    const filter = g.random(square(op === 'CONV_2D' ? 4 : 1, 3));
    x = g.op(op, [x, filter, g.random([4])], square(4, 2 + margin), {
      ...(op !== 'CONV_2D' && { depth_multiplier: 1 }),
      ...SAME,
      padding: 'VALID',
    });
    return g.op('BATCH_TO_SPACE_ND', [x, block, margins(crop)], square(1, 4 + 2 * (margin - crop)));
  };

// prettier-ignore
const RESIZES: [Pair, Pair][] = [
  [[4, 4], [4, 4]], [[1, 1], [5, 3]], [[4, 4], [8, 8]], [[4, 4], [7, 7]], [[4, 4], [12, 12]],
  [[4, 4], [13, 13]], [[4, 4], [16, 16]], [[2, 2], [16, 16]], [[2, 2], [32, 32]], [[4, 4], [8, 16]],
  [[1, 4], [1, 8]], [[1, 4], [1, 7]], [[4, 4], [4, 8]], [[8, 8], [4, 4]], [[4, 4], [6, 6]],
  [[1, 4], [2, 8]], [[9, 9], [5, 5]], [[9, 9], [3, 3]],
];
// prettier-ignore
const WINDOWS: Pair[] = [[2, 2], [8, 8], [9, 2], [2, 9], [256, 2], [257, 2], [2, 300]];
// prettier-ignore
const REDUCTIONS: [number[], number[]][] = [
  [[1, 4, 4, 8], [1, 2]], [[2, 4, 4, 8], [1, 2]], [[2, 4, 4, 8], [0]], [[1, 4, 4, 8], [3]],
  [[1, 1, 4, 8], [3]], [[2, 4, 8], [2]], [[1, 4, 8], [2]], [[4, 8], [0]], [[4, 8], [1]],
  [[1, 4, 4, 8], [1, 2, 3]], [[1, 4096, 2], [1]], [[1, 4097, 2], [1]], [[1, 4097, 1, 2], [1]],
  [[1, 4097, 2], [2]], [[1, 2, 4097], [2]], [[1, 2, 4, 4, 8], [2, 3]], [[1, 1, 4, 4, 8], [2, 3]],
];
// prettier-ignore
const TRANSPOSED: [Pair, Pair, Pair][] = [
  [[4, 4], [3, 3], [1, 1]], [[4, 4], [3, 3], [2, 2]], [[4, 4], [3, 3], [3, 3]], [[4, 4], [4, 4], [4, 4]],
  [[1, 4], [1, 3], [1, 2]], [[4, 1], [3, 1], [2, 1]], [[4, 4], [3, 3], [1, 2]], [[4, 4], [1, 1], [2, 2]],
];

const cases: Record<string, Build> = {};
const add = (title: unknown[], build: Build) => {
  cases[title.map((part) => (typeof part === 'string' ? part : JSON.stringify(part))).join(' ')] =
    build;
};

for (const padding of PADDINGS) {
  for (const op of ['CONV_2D', 'DEPTHWISE_CONV_2D']) {
    for (const stride of [3, 4]) {
      for (const filter of [{}, { dilation: 3 }, { window: 7 }])
        add([op, padding, { stride, ...filter }], convolution(op, stride, padding, filter));
    }
  }
  for (const op of ['AVERAGE_POOL_2D', 'MAX_POOL_2D']) {
    for (const window of WINDOWS) add([op, padding, window], pool(op, window, 1, padding));
    for (const stride of [3, 4]) add([op, padding, { stride }], pool(op, [5, 5], stride, padding));
    for (const side of [4, 12])
      add([op, padding, 'in tiles of', side], pool(op, [side, side], side, padding));
  }
  for (const form of TRANSPOSED)
    add(['TRANSPOSE_CONV', padding, ...form], transposed(...form, padding));
}
for (const op of ['RESIZE_BILINEAR', 'RESIZE_NEAREST_NEIGHBOR']) {
  for (const options of [{}, { align_corners: true }, { half_pixel_centers: true }]) {
    for (const [from, to] of RESIZES)
      add([op, from, to, options], on(op, [1, ...from, 2], [1, ...to, 2], [to], options));
  }
}
for (const op of ['MEAN', 'SUM', 'REDUCE_MAX']) {
  for (const [from, axes] of REDUCTIONS) add([op, from, axes], reduction(op, from, axes));
}
for (const axis of [0, 1, 2, 3]) {
  const strides = (step: number) => [1, 1, 1, 1].with(axis, step);
  for (const step of [2, -1]) add(['STRIDED_SLICE', strides(step)], sliced(strides(step)));
  add(['PAD', axis], padded('PAD', axis));
  add(['MIRROR_PAD', axis], padded('MIRROR_PAD', axis, { mode: 'REFLECT' }));
  add(['REVERSE_V2', axis], on('REVERSE_V2', [2, 4, 4, 4], [2, 4, 4, 4], [[axis]]));
  add(['ARG_MAX', axis], argMax([2, 4, 4, 4], axis));
  const gathered = [2, 4, 4, 4].with(axis, 3);
  add(['GATHER', axis], on('GATHER', [2, 4, 4, 4], gathered, [[1, 0, 1]], { axis }));
}
for (const depth of [127, 128]) add(['ARG_MAX of', depth], argMax([1, depth], 1));
for (const shape of [
  [1, 255, 257, 2],
  [1, 256, 256, 2],
  [1, 256, 257, 2],
  [70000, 2],
])
  add(['SOFTMAX', shape], on('SOFTMAX', shape, shape, [], { beta: 1 }));
add(['TRANSPOSE of 5 axes'], permuted([2, 3, 4, 5, 2], [4, 2, 0, 3, 1]));
add(['TRANSPOSE of a batch'], permuted([2, 300, 300, 1], [2, 1, 0, 3]));
add(['TRANSPOSE of a large image'], permuted([1, 300, 300, 2], [0, 3, 1, 2]));
add(['TRANSPOSE of a long axis'], permuted([1, 70000, 2], [0, 2, 1]));
add(['CONV_2D in groups'], convolution('CONV_2D', 1, 'SAME', { depth: 2 }));
for (const op of ['CONV_2D', 'DEPTHWISE_CONV_2D']) {
  for (const [margin, crop] of [
    [2, 0],
    [3, 1],
    [0, 0],
  ])
    add([op, 'dilated in batches', { margin, crop }], dilatedInBatches(op, margin, crop));
}
add(['a comparison that stays inside'], (g) => {
  const [left, right] = [g.input([4, 8]), g.input([4, 8])];
  const mask = g.op('GREATER', [left, right], { shape: [4, 8], type: 'bool' });
  return g.op('SELECT_V2', [mask, left, right], [4, 8]);
});
add(['a shape that is computed'], (g) => {
  const shape = g.op(
    'SHAPE',
    [g.input([2, 16])],
    { shape: [2], type: 'int32' },
    { out_type: 'INT32' },
  );
  return g.op('RESHAPE', [g.op('TANH', [g.input([4, 8])], [4, 8]), shape], [2, 16]);
});
add(['a scalar input'], (g) => g.op('MUL', [g.input([4, 8]), g.input([])], [4, 8]));
add(['a scalar output'], on('MEAN', [1, 8], [], [[0, 1]]));
add(['scalars alone'], (g) => g.op('ADD', [g.input([]), g.input([])], []));
add(['a dynamic width'], (g) => {
  const like = { shape: [1, 1, 8], shapeSignature: [1, -1, 8] };
  return g.op('TANH', [g.input(like.shape, like)], like);
});
add(['a variable'], (g) => {
  const handle = g.op('VAR_HANDLE', [], { shape: [], type: 'resource' }, { shared_name: 'state' });
  g.ops('ASSIGN_VARIABLE', [handle, g.op('TANH', [g.input([1, 8])], [1, 8])], []);
  return g.op('TANH', [g.op('READ_VARIABLE', [handle], [1, 8])], [1, 8]);
});
add(
  ['STRIDED_SLICE with a new axis'],
  on(
    'STRIDED_SLICE',
    [4, 8],
    [4, 1, 4],
    [
      [0, 0, 0],
      [4, 0, 4],
      [1, 1, 1],
    ],
    { new_axis_mask: 2 },
  ),
);
add(
  ['STRIDED_SLICE with an ellipsis'],
  on(
    'STRIDED_SLICE',
    [2, 4, 8],
    [2, 4, 4],
    [
      [0, 0],
      [0, 4],
      [1, 1],
    ],
    { ellipsis_mask: 1 },
  ),
);
add(
  ['STRIDED_SLICE that drops an axis'],
  on(
    'STRIDED_SLICE',
    [4, 8],
    [8],
    [
      [1, 0],
      [2, 8],
      [1, 1],
    ],
    { shrink_axis_mask: 1 },
  ),
);
add(['CONV_2D of two inputs'], (g) =>
  g.op(
    'CONV_2D',
    [g.input([1, 4, 4, 4]), g.input([4, 1, 1, 4]), g.random([4])],
    [1, 4, 4, 4],
    SAME,
  ),
);
add(['FULLY_CONNECTED of two inputs'], (g) =>
  g.op('FULLY_CONNECTED', [g.input([2, 8]), g.input([4, 8]), null], [2, 4]),
);
add(['BATCH_MATMUL of two inputs'], (g) =>
  g.op('BATCH_MATMUL', [g.input([2, 3, 8]), g.input([2, 8, 4])], [2, 3, 4]),
);
add(['ADD of 5 axes'], (g) =>
  g.op('ADD', [g.input([2, 2, 2, 2, 4]), g.input([2, 1, 2, 1, 4])], [2, 2, 2, 2, 4]),
);

export const limitCases: Record<string, OpCase> = Object.fromEntries(
  Object.entries(cases).map(([title, build]) => [title, { build }]),
);
