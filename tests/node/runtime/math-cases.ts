// Ops that compute.
import {
  atRunTime,
  bool,
  builtin,
  fed,
  flexMap,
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

const MANY = [7, 293];
const POSITIVE: [number, number] = [0.05, 3.5];

/** An encoding of the same type as `kind`, for values from `low` to `high`. */
function spanning(kind: Kind, low: number, high: number): Kind {
  if (kind.type === 'int16') return quantized('int16', Math.max(-low, high) / 32767);
  if (!kind.quantization) return kind;
  const scale = (high - low) / 255;
  return quantized(
    kind.type ?? 'int8',
    scale,
    Math.round(-low / scale) - (kind.type === 'int8' ? 128 : 0),
  );
}

function fixedOutput(kind: Kind, scale: number, int8ZeroPoint: number): Kind {
  if (kind.type === 'int16') return quantized('int16', 2 ** -15);
  if (kind.type === 'uint8') return quantized('uint8', scale, int8ZeroPoint + 128);
  return kind.type === 'int8' ? quantized('int8', scale, int8ZeroPoint) : kind;
}

const sigmoidCases = (kind: Kind) => [
  op('LOGISTIC', [fed(kind, MANY)], fixedOutput(kind, 1 / 256, -128)),
  op('TANH', [fed(kind, MANY)], fixedOutput(kind, 1 / 128, 0)),
  ...[[50, 3], MANY].map((shape) =>
    op('SOFTMAX', [fed(kind, shape)], fixedOutput(kind, 1 / 256, -128), { beta: 1.3 }),
  ),
];

const curveCases = (kind: Kind) => [
  op('EXP', [fed(kind, MANY)], spanning(kind, 0, 60)),
  op('LOG', [fed(kind, MANY, POSITIVE)], spanning(kind, -4, 2)),
  op('SQRT', [fed(kind, MANY, POSITIVE)], spanning(kind, 0, 2)),
  op('RSQRT', [fed(kind, MANY, POSITIVE)], spanning(kind, 0, 5)),
  op('ABS', [fed(kind, MANY)], spanning(kind, 0, 5)),
  ...[false, true].map((approximate) =>
    op('GELU', [fed(kind, MANY)], spanning(kind, -0.2, 5), { approximate }),
  ),
];

const reductionCases = (kind: Kind) =>
  [[1, 2], [-1], [0, 2, 2], []]
    .flatMap((axes) => [
      op('MEAN', [fed(kind, [2, 5, 3, 19]), ints(axes)], spanning(kind, -2, 3), {
        keep_dims: true,
      }),
      // For int8 and int16 the reference resolver's kernel is far from the true sum.
      builtin(op('SUM', [fed(kind, [2, 5, 3, 19]), ints(axes)], spanning(kind, -30, 40), {})),
    ])
    .concat(op('REDUCE_PROD', [fed(kind, [9, 3], [-2, 2]), ints([1])], spanning(kind, -8, 8), {}));

const divisions = (kind: Kind, output: Kind) => [
  op('DIV', [fed(kind, MANY), fed(kind, MANY, [1, 3])], output, {}),
  op('DIV', [fed(kind, [4, 1, 9]), fed(kind, [3, 1], [-3, -1])], output, {
    fused_activation_function: 'RELU6',
  }),
];

const rowCases = (kind: Kind) => [
  op('LOG_SOFTMAX', [fed(kind, [9, 21])], fixedOutput(kind, 1 / 16, 127)),
  op('L2_NORMALIZATION', [fed(kind, [9, 21])], fixedOutput(kind, 1 / 128, 0), {}),
];

const plainNumberCases = (kind: Kind) => [
  ...['NEG', 'SIGN', 'ABS'].map((name) => op(name, [fed(kind, [30])], kind)),
  ...['FLOOR_DIV', 'FLOOR_MOD'].flatMap((name) => [
    op(name, [fed(kind, [4, 9]), fed(kind, [9], [1, 3])], kind),
    op(name, [fed(kind, [4, 9]), fed(kind, [4, 1], [-3, -1])], kind),
  ]),
  op('POW', [fed(kind, [4, 9], [1, 5]), fed(kind, [9], [0, 4])], kind),
  op('ADD_N', [fed(kind, [7]), fed(kind, [7]), fed(kind, [7])], kind),
  ...[{}, { exclusive: true }, { reverse: true }, { exclusive: true, reverse: true }].map(
    (options) => op('CUMSUM', [fed(kind, [2, 5, 3]), scalar(1)], kind, options),
  ),
];

const comparisons = (names: string[], a: Kind, b = a) =>
  names.map((name) => op(name, [fed(a, [40, 1], [-1, 1]), fed(b, [40], [-1, 1])], bool));
const ORDERINGS = ['LESS', 'LESS_EQUAL', 'GREATER', 'GREATER_EQUAL'];
const EQUALITIES = ['EQUAL', 'NOT_EQUAL'];

const volumeCases = ['SAME', 'VALID'].flatMap((padding) => {
  const options = {
    padding,
    stride_d: 1,
    stride_h: 2,
    stride_w: 3,
    dilation_d_factor: 2,
    fused_activation_function: 'RELU',
  };
  const filter = weights(float, [2, 3, 2, 3, 5]);
  const coarse = padding === 'SAME' ? [2, 4, 3, 3, 5] : [2, 2, 2, 2, 5];
  return [
    op('CONV_3D', [fed(float, [2, 4, 6, 7, 3]), filter, weights(float, [5])], float, options),
    op(
      'CONV_3D_TRANSPOSE',
      [ints([2, 4, 6, 7, 3]), filter, fed(float, coarse), weights(float, [3])],
      float,
      options,
    ),
  ];
});

const suppressionInputs = [
  fed(float, [40, 4], [0, 1]),
  fed(float, [40], [0, 1]),
  scalar(30),
  scalar(0.3, float),
  scalar(0.2, float),
];
const postProcess = (kind: Kind, options: Record<string, number>): OpCase => ({
  ...op(
    'CUSTOM',
    [
      fed(kind, [1, 50, 4], [-2, 2]),
      fed(kind, [1, 50, 4], [0, 1]),
      weights(kind, [50, 4], [0.2, 0.8]),
    ],
    [float, float, float, float],
  ),
  customCode: 'TFLite_Detection_PostProcess',
  customOptions: flexMap({
    max_detections: 6,
    max_classes_per_detection: 1,
    num_classes: 3,
    nms_score_threshold: 0.1,
    nms_iou_threshold: 0.4,
    y_scale: 10,
    x_scale: 9,
    h_scale: 5,
    w_scale: 4,
    ...options,
  }),
});
const stableHloCases = (kind: Kind) => [
  ...['ADD', 'MULTIPLY', 'MAXIMUM', 'MINIMUM'].map((name) =>
    op(`STABLEHLO_${name}`, [fed(kind, [3, 5]), fed(kind, [3, 5])], kind),
  ),
  op('STABLEHLO_PAD', [fed(kind, [4, 5]), fed(kind, [])], kind, {
    edge_padding_low: [2, -3],
    edge_padding_high: [-1, 1],
    interior_padding: [0, 1],
  }),
  op(
    'STABLEHLO_GATHER',
    [fed(kind, [3, 4, 2]), fed(int32, [2, 3, 2], [0, 2])],
    { ...kind, shape: [2, 3, 2, 2] },
    {
      offset_dims: [2, 3],
      collapsed_slice_dims: [0],
      start_index_map: [1, 0],
      index_vector_dim: 2,
      slice_sizes: [1, 2, 2],
    },
  ),
  ...['STABLEHLO_ADD', 'STABLEHLO_MAXIMUM'].flatMap((body) => [
    {
      body,
      ...op(
        'STABLEHLO_SCATTER',
        [fed(kind, [3, 4, 2]), fed(int32, [2, 3, 2], [0, 2]), fed(kind, [2, 3, 2, 2])],
        kind,
        {
          update_window_dims: [2, 3],
          inserted_window_dims: [0],
          scatter_dims_to_operand_dims: [1, 0],
          index_vector_dim: 2,
          update_computation_subgraph_index: 1,
        },
      ),
    },
    {
      body,
      ...op('STABLEHLO_REDUCE_WINDOW', [fed(kind, [5, 7]), scalar(0, kind)], kind, {
        window_dimensions: [2, 3],
        window_strides: [2, 1],
        base_dilations: [2, 1],
        window_dilations: [1, 2],
        padding: [1, 0, -1, 2],
        body_subgraph_index: 1,
      }),
    },
  ]),
];
const SEEDS = { seed: 87654321, seed2: 1234 };

export const mathCases: OpCase[] = [
  ...within(4, [
    ...[float, int8, int16, uint8, quantized('int16', 2 ** -12), quantized('int16', 0.002)].flatMap(
      sigmoidCases,
    ),
    ...[float, int8, int16].flatMap(curveCases),
    ...[float, int8, uint8].flatMap(rowCases),
    ...[float, int32, int8, uint8, int16].flatMap((kind) => divisions(kind, spanning(kind, -5, 5))),
    ...[float, int32, int8].map((kind) =>
      op('SQUARED_DIFFERENCE', [fed(kind, [9, 30]), fed(kind, [9, 1])], spanning(kind, 0, 50)),
    ),
    ...[float, int32].flatMap(plainNumberCases),
    ...['SQUARE', 'SIN', 'COS', 'FLOOR'].map((name) => op(name, [fed(float, [99])], float)),
    ...['ELU', 'CEIL', 'ROUND'].map((name) => builtin(op(name, [fed(float, [99])], float))),
    builtin(op('ROUND', [{ ...fed(float, [4]), data: [0.5, 1.5, 2.5, -2.5] }], float)),
    ...['LOGISTIC', 'TANH'].map((name) => op(name, [fed(float, [99], [-200, 200])], float)),
    op('TANH', [fed(float, [99], [-1e-4, 1e-4])], float),
    op('EXP', [fed(float, [99], [80, 90])], float),
    builtin(op('ELU', [fed(int8, MANY)], spanning(int8, -1, 4))),
    op('ATAN2', [fed(float, [30]), fed(float, [30])], float),
    op('FAKE_QUANT', [fed(float, [99])], float, { min: -1.3, max: 2.9, num_bits: 6 }),
    // The reference kernel leaves out the last neighbour, unlike the op's definition.
    builtin(
      op('LOCAL_RESPONSE_NORMALIZATION', [fed(float, [1, 2, 3, 9])], float, {
        radius: 2,
        bias: 1,
        alpha: 0.3,
        beta: 0.75,
      }),
    ),
    ...['REAL', 'IMAG', 'COMPLEX_ABS'].map((name) =>
      op(name, [fed({ type: 'complex64' }, [9])], float),
    ),
    op('RFFT2D', [fed(float, [2, 5, 20]), ints([8, 16])], { type: 'complex64' }),
    op('RFFT2D', [fed(float, [3, 1, 50]), ints([1, 64])], { type: 'complex64' }),
    op('NON_MAX_SUPPRESSION_V4', suppressionInputs, [int32, int32]),
    op('NON_MAX_SUPPRESSION_V5', [...suppressionInputs, scalar(0.5, float)], [int32, float, int32]),
    ...[{}, { max_classes_per_detection: 2 }, { use_regular_nms: 1, detections_per_class: 3 }]
      .map((options) => postProcess(float, options))
      .map(builtin),
    builtin(postProcess(uint8, {})),
    op('RANDOM_UNIFORM', [atRunTime(ints([3, 5]))], float, SEEDS),
    op('RANDOM_STANDARD_NORMAL', [atRunTime(ints([3, 5]))], float, SEEDS),
    op('MULTINOMIAL', [fed(float, [2, 9]), scalar(7)], int64, SEEDS),
  ]),
  // Sums of up to 60 terms.
  ...within(60, [
    ...[float, int8, int16, uint8, int32]
      .flatMap(reductionCases)
      .filter(({ op: name, outputs }) => name !== 'REDUCE_PROD' || outputs[0]?.type !== 'uint8'),
    ...volumeCases,
    ...[float, int32].flatMap(stableHloCases),
    builtin({
      ...op('CUSTOM', [fed(float, [3, 64])], { ...float, shape: [3, 64] }),
      customCode: 'aeq.hadamard_rotation',
      customOptions: flexMap({ hadamard_size: 32 }),
    }),
    ...[0, 1].map((squared) =>
      builtin({
        ...op('CUSTOM', [fed(float, [700, 2])], float),
        customCode: 'AudioSpectrogram',
        customOptions: flexMap({ window_size: 200, stride: 130, magnitude_squared: squared }),
      }),
    ),
    ...[0, 300].map((lowest) =>
      builtin({
        ...op('CUSTOM', [fed(float, [2, 3, 129], [0, 9]), atRunTime(ints([16000]))], float),
        customCode: 'Mfcc',
        customOptions: flexMap({
          lower_frequency_limit: lowest,
          upper_frequency_limit: 8000 - 10 * lowest,
          filterbank_channel_count: 40,
          dct_coefficient_count: 13,
        }),
      }),
    ),
  ]),
  ...[float, int32, int64].flatMap((kind) => comparisons([...ORDERINGS, ...EQUALITIES], kind)),
  ...comparisons([...ORDERINGS, ...EQUALITIES], int8, quantized('int8', 0.0103, 9)),
  ...comparisons([...EQUALITIES, 'LESS', 'GREATER_EQUAL'], int16),
  ...['LOGICAL_AND', 'LOGICAL_OR'].map((name) =>
    op(name, [fed(bool, [4, 9]), fed(bool, [9])], bool),
  ),
  op('LOGICAL_NOT', [fed(bool, [9])], bool),
  ...['REDUCE_ANY', 'REDUCE_ALL'].map((name) =>
    op(name, [fed(bool, [20, 2]), ints([1])], bool, {}),
  ),
  builtin(op('STABLEHLO_AND', [fed(int32, [9]), fed(int32, [9])], int32)),
  builtin(op('STABLEHLO_SHIFT_LEFT', [fed(int32, [9]), fed(int32, [9], [0, 5])], int32)),
  op('BITWISE_XOR', [fed(int32, [9]), fed(int32, [9])], int32),
  op('RIGHT_SHIFT', [fed(int32, [9]), fed(int32, [9], [0, 5])], int32),
];
