// Convolutions and matrix products beside LiteRT's reference kernels: integers are bit-exact.
import type { OperatorOptions } from 'bitpress';
import { describe, test } from 'vitest';
import { elementCount } from '../../support/arrays.mjs';
import { expectAgreement } from './agreement.js';
import type { ActivationType, Case, Operands, WeightType } from './cases.js';

type Form = [
  input: ActivationType,
  weights: WeightType,
  bias: 'float32' | 'int32' | 'int64',
  scales: 'channel' | 'tensor',
];

const FORMS = {
  float: ['float32', 'float32', 'float32', 'tensor'],
  int8: ['int8', 'int8', 'int32', 'channel'],
  'int8 per tensor': ['int8', 'int8', 'int32', 'tensor'],
  uint8: ['uint8', 'uint8', 'int32', 'tensor'],
  '16x8': ['int16', 'int8', 'int64', 'channel'],
  '16x8 per tensor': ['int16', 'int8', 'int64', 'tensor'],
  '16x8, int32 bias': ['int16', 'int8', 'int32', 'channel'],
  '16x16': ['int16', 'int16', 'int64', 'tensor'],
  '8x4': ['int8', 'int4', 'int32', 'channel'],
  '16x4': ['int16', 'int4', 'int64', 'channel'],
  '8x2': ['int8', 'int2', 'int32', 'channel'],
  dynamic: ['float32', 'int8', 'float32', 'channel'],
  'dynamic per tensor': ['float32', 'int8', 'float32', 'tensor'],
  'dynamic int4': ['float32', 'int4', 'float32', 'channel'],
  'dynamic int2': ['float32', 'int2', 'float32', 'channel'],
} satisfies Record<string, Form>;
type FormName = keyof typeof FORMS;

type Layer = [input: number[], weights: number[], output: number[], options: OperatorOptions];

const window = (padding: string, stride_h: number, stride_w: number, more = {}) => ({
  padding,
  stride_h,
  stride_w,
  ...more,
});
const RELU6 = { fused_activation_function: 'RELU6' };
const RELU = { fused_activation_function: 'RELU' };
const DILATED = { dilation_h_factor: 2, dilation_w_factor: 3 };
const EVERYWHERE: FormName[] = [
  'float',
  'int8',
  'int8 per tensor',
  '16x8',
  '16x8 per tensor',
  'dynamic',
];

// prettier-ignore
const TABLE: [op: string, forms: FormName[], layers: Record<string, Layer>][] = [
  ['CONV_2D', [...EVERYWHERE, 'uint8', '16x8, int32 bias', '8x4', '16x4', 'dynamic per tensor', 'dynamic int4'], {
    same: [[2, 9, 8, 3], [13, 3, 3, 3], [2, 5, 8, 13], window('SAME', 2, 1, RELU6)],
    pointwise: [[1, 7, 9, 21], [70, 1, 1, 21], [1, 7, 9, 70], window('VALID', 1, 1)],
    dilated: [[1, 9, 11, 5], [8, 3, 2, 5], [1, 5, 8, 8], window('VALID', 1, 1, DILATED)],
    deep: [[1, 3, 4, 250], [9, 3, 3, 250], [1, 3, 4, 9], window('SAME', 1, 1, RELU)],
    'Winograd, odd edges': [[2, 11, 13, 16], [43, 3, 3, 16], [2, 11, 13, 43], window('SAME', 1, 1, RELU6)],
    'Winograd, deep': [[1, 9, 10, 256], [16, 3, 3, 256], [1, 7, 8, 16], window('VALID', 1, 1)],
  }],
  ['CONV_2D', EVERYWHERE, {
    grouped: [[1, 6, 7, 9], [15, 3, 3, 3], [1, 6, 7, 15], window('SAME', 1, 1)],
  }],
  ['DEPTHWISE_CONV_2D', [...EVERYWHERE, 'uint8', '8x4'], {
    '3 x 3': [[2, 7, 17, 13], [1, 3, 3, 13], [2, 7, 17, 13], window('SAME', 1, 1, RELU6)],
    '5 x 5, stride 2': [[1, 8, 18, 8], [1, 5, 5, 8], [1, 4, 9, 8], window('SAME', 2, 2)],
    multiplied: [[1, 9, 9, 3], [1, 2, 3, 6], [1, 9, 9, 6], window('SAME', 1, 1, { ...DILATED, depth_multiplier: 2 })],
  }],
  ['TRANSPOSE_CONV', [...EVERYWHERE, 'uint8', '16x8, int32 bias'], {
    same: [[2, 4, 5, 3], [9, 3, 4, 3], [2, 7, 10, 9], window('SAME', 2, 2, RELU)],
    valid: [[1, 3, 4, 6], [5, 2, 3, 6], [1, 8, 6, 5], window('VALID', 3, 1)],
  }],
  ['FULLY_CONNECTED', Object.keys(FORMS) as FormName[], {
    vector: [[1, 3, 14], [37, 42], [1, 37], {}],
    rows: [[3, 23, 20], [12, 20], [3, 23, 12], { keep_num_dims: true, asymmetric_quantize_inputs: true, ...RELU }],
    deep: [[3, 2500], [10, 2500], [3, 10], {}],
  }],
  ['BATCH_MATMUL', ['float', 'int8 per tensor', '16x8 per tensor', '16x16', 'dynamic', 'dynamic per tensor'], {
    shared: [[2, 7, 11], [11, 13], [2, 7, 13], { asymmetric_quantize_inputs: true }],
    transposed: [[2, 11, 7], [2, 13, 11], [2, 7, 13], { adj_x: true, adj_y: true }],
  }],
];

function channelAxis(op: string, [, weights, , options]: Layer) {
  if (op === 'BATCH_MATMUL') return weights.length - (options.adj_y ? 2 : 1);
  return op === 'DEPTHWISE_CONV_2D' ? 3 : 0;
}

function weightedCase(operands: Operands, op: string, form: Form, layer: Layer): Case {
  const [type, weightType, biasType, scales] = form;
  const [inputShape, weightShape, outputShape, options] = layer;
  const axis = channelAxis(op, layer);
  const input = operands.activation(type, inputShape);
  const weights = operands.weights(
    weightType,
    weightShape,
    scales === 'channel' ? axis : undefined,
  );
  const output = operands.activation(
    type,
    outputShape,
    Math.sqrt(elementCount(weightShape) / weightShape[axis]),
  );
  if (op === 'BATCH_MATMUL') return { op, options, inputs: [input, weights], output };

  const bias = operands.bias(biasType, weightShape[axis], input, weights);
  const size = { type: 'int32' as const, shape: [4], data: outputShape };
  const declaresBias = type === 'int16' && op !== 'DEPTHWISE_CONV_2D';
  return {
    op,
    options: { ...options, ...(declaresBias && { quantized_bias_type: biasType.toUpperCase() }) },
    inputs: op === 'TRANSPOSE_CONV' ? [size, weights, input, bias] : [input, weights, bias],
    output,
  };
}

describe.each(TABLE)('%s', (op, forms, layers) => {
  const rows = forms.flatMap((form) => Object.keys(layers).map((layer) => [form, layer] as const));
  test.each(rows)('%s, %s', (form, layer) =>
    expectAgreement((operands) => weightedCase(operands, op, FORMS[form], layers[layer])),
  );
});

describe.each(['float32', 'int8', 'int16'] as const)('operands that change, in %s', (type) => {
  test('BATCH_MATMUL broadcasts batches', () =>
    expectAgreement((operands) => ({
      op: 'BATCH_MATMUL',
      inputs: [operands.activation(type, [2, 1, 7, 9]), operands.activation(type, [3, 9, 10])],
      output: operands.activation(type, [2, 3, 7, 10], 3),
    })));

  test('CONV_2D takes its weights from an input', () =>
    expectAgreement((operands) => {
      const form = FORMS[type === 'float32' ? 'float' : type === 'int8' ? 'int8' : '16x8'];
      const conv = weightedCase(operands, 'CONV_2D', form, TABLE[0][2].same);
      delete conv.inputs[1].data;
      return conv;
    }));

  test('FULLY_CONNECTED needs no bias', () =>
    expectAgreement((operands) => ({
      op: 'FULLY_CONNECTED',
      inputs: [
        operands.activation(type, [5, 19]),
        operands.weights(type === 'float32' ? type : 'int8', [11, 19]),
      ],
      output: operands.activation(type, [5, 11], 4),
    })));
});

test('BATCH_MATMUL gives bare int32 sums', () =>
  expectAgreement((operands) => ({
    op: 'BATCH_MATMUL',
    inputs: [operands.activation('int8', [7, 9]), operands.weights('int8', [9, 10])],
    output: { type: 'int32', shape: [7, 10] },
  })));

// The reference kernels do not read block scales.
test('FULLY_CONNECTED with int4 weights in blocks', () =>
  expectAgreement(
    (operands) => ({
      op: 'FULLY_CONNECTED',
      inputs: [
        { shape: [5, 96] },
        operands.constant({
          type: 'int4',
          shape: [8, 96],
          quantization: { blocks: { scales: 3, blockSize: 32 } },
        }),
        operands.constant({ shape: [8] }),
      ],
      linked: [
        {
          type: 'float16',
          shape: [8, 3],
          data: Array.from({ length: 24 }, () => operands.between(1, 64) / 256),
        },
      ],
      output: { shape: [5, 8] },
    }),
    { judged: 'builtin' },
  ));

// Of LiteRT's kernel sets, only XNNPACK knows this op.
test.each([
  ['SAME', [1, 2, 2], [1, 8, 10, 6]],
  ['VALID', [2, 2, 1], [1, 5, 10, 6]],
])('Convolution2DTransposeBias, %s', (_, options, shape) =>
  expectAgreement(
    (operands) => ({
      op: 'CUSTOM',
      custom: {
        customCode: 'Convolution2DTransposeBias',
        customOptions: new Uint8Array(Int32Array.from(options).buffer),
      },
      inputs: [
        { shape: [1, 4, 5, 3] },
        operands.weights('float32', [6, 2, 2, 3]),
        operands.constant({ shape: [6] }),
      ],
      output: { shape },
    }),
    { judged: 'xnnpack' },
  ),
);
