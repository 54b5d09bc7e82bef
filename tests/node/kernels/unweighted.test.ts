// Arithmetic, activations, pools, resizing and conversions beside LiteRT's reference kernels.
import { describe, test } from 'vitest';
import { expectAgreement } from './agreement.js';

const TYPES = ['float32', 'int8', 'uint8', 'int16'] as const;
const CODE_TYPES = ['int8', 'uint8', 'int16'] as const;
const IMAGE = [2, 9, 11, 19];

describe.each(TYPES)('in %s', (type) => {
  describe.each(['ADD', 'SUB', 'MUL'])('%s', (op) => {
    test.each([
      [IMAGE, IMAGE, 'NONE'],
      [IMAGE, [19], 'RELU'],
      [[2, 1, 11, 1], IMAGE, 'RELU_N1_TO_1'],
      [[], IMAGE, 'NONE'],
    ])('of %j and %j, %s', (left, right, fused_activation_function) =>
      expectAgreement((operands) => ({
        op,
        options: { fused_activation_function },
        inputs: [operands.activation(type, left), operands.activation(type, right, 2)],
        output: operands.activation(type, IMAGE, 2),
      })),
    );
  });

  const activations = [
    'RELU',
    'RELU6',
    'LEAKY_RELU',
    ...(type === 'int16' ? [] : ['RELU_N1_TO_1', 'RELU_0_TO_1', 'HARD_SWISH']),
  ];
  test.each(activations)('%s', (op) =>
    expectAgreement(
      (operands) => ({
        op,
        options: op === 'LEAKY_RELU' ? { alpha: 0.2 } : undefined,
        inputs: [operands.activation(type, IMAGE, 8)],
        output: operands.activation(type, IMAGE, 7),
      }),
      { codes: op === 'HARD_SWISH' ? 1 : 0 },
    ),
  );

  describe.each(['AVERAGE_POOL_2D', 'MAX_POOL_2D', ...(type === 'float32' ? ['L2_POOL_2D'] : [])])(
    '%s',
    (op) => {
      test.each([
        ['SAME', 3, 2, [2, 5, 6, 19], 'RELU'],
        ['VALID', 2, 2, [2, 4, 5, 19], 'NONE'],
        ['VALID', 9, 1, [2, 1, 3, 19], 'NONE'],
      ])('%s, window %i, stride %i', (padding, size, stride, shape, fused_activation_function) =>
        expectAgreement((operands) => {
          const input = operands.activation(type, IMAGE);
          const options = {
            padding,
            filter_width: size,
            filter_height: size,
            stride_w: stride,
            stride_h: stride,
            fused_activation_function,
          };
          return { op, options, inputs: [input], output: { ...input, shape } };
        }),
      );
    },
  );

  describe.each([{}, { align_corners: true }, { half_pixel_centers: true }])(
    'RESIZE_BILINEAR %j',
    (options) => {
      test.each([
        [18, 22],
        [4, 25],
      ])('to %i x %i', (height, width) =>
        expectAgreement(
          (operands) => {
            const input = operands.activation(type, IMAGE);
            const size = { type: 'int32' as const, shape: [2], data: [height, width] };
            return {
              op: 'RESIZE_BILINEAR',
              options,
              inputs: [input, size],
              output: { ...input, shape: [2, height, width, 19] },
            };
          },
          { codes: type === 'uint8' ? 1 : 0 },
        ),
      );
    },
  );
});

test.each(['float32', 'int8', 'uint8'] as const)('PRELU in %s', (type) =>
  expectAgreement((operands) => ({
    op: 'PRELU',
    inputs: [
      operands.activation(type, IMAGE),
      operands.constant(operands.activation(type, [1, 1, 19])),
    ],
    output: operands.activation(type, IMAGE),
  })),
);

test.each(['ADD', 'SUB', 'MUL'])('%s of plain integers', (op) =>
  expectAgreement(() => ({
    op,
    options: { fused_activation_function: 'RELU' },
    inputs: [
      { type: 'int32', shape: [5, 1] },
      { type: 'int32', shape: [7] },
    ],
    output: { type: 'int32', shape: [5, 7] },
  })),
);

test('ADD of int16 with scales that are powers of two', () => {
  const tensor = (scale: number) => ({
    type: 'int16' as const,
    shape: [99],
    quantization: { scales: [scale] },
  });
  return expectAgreement(
    () => ({
      op: 'ADD',
      options: { pot_scale_int16: true },
      inputs: [tensor(1 / 8), tensor(1 / 32)],
      output: tensor(1 / 8),
    }),
    { codes: 1 },
  );
});

describe.each(CODE_TYPES)('conversions of %s', (type) => {
  test.each(TYPES.filter((from) => from !== 'int16' || type !== 'uint8'))(
    'QUANTIZE from %s',
    (from) =>
      expectAgreement((operands) => ({
        op: 'QUANTIZE',
        inputs: [operands.activation(from, IMAGE)],
        output: operands.activation(type, IMAGE, 0.8),
      })),
  );

  test('DEQUANTIZE', () =>
    expectAgreement((operands) => ({
      op: 'DEQUANTIZE',
      inputs: [operands.activation(type, IMAGE)],
      output: { shape: IMAGE },
    })));
});

test('QUANTIZE from int32', () =>
  expectAgreement((operands) => ({
    op: 'QUANTIZE',
    inputs: [{ type: 'int32', shape: [99], quantization: { scales: [0.001] } }],
    output: operands.activation('int8', [99]),
  })));

test('QUANTIZE per channel', () =>
  expectAgreement((operands) => ({
    op: 'QUANTIZE',
    inputs: [{ shape: IMAGE }],
    output: { ...operands.weights('int8', IMAGE, 2), data: undefined },
  })));

test.each([
  ['int8', 0],
  ['int8', 3],
  ['int4', 1],
  ['int4', undefined],
  ['int2', undefined],
] as const)('DEQUANTIZE of %s weights along axis %s', (type, axis) =>
  expectAgreement((operands) => ({
    op: 'DEQUANTIZE',
    inputs: [operands.weights(type, IMAGE, axis)],
    output: { shape: IMAGE },
  })),
);

test('DEQUANTIZE of float16 weights', () =>
  expectAgreement(
    (operands) => ({
      op: 'DEQUANTIZE',
      inputs: [{ ...operands.constant({ shape: [99] }), type: 'float16' }],
      output: { shape: [99] },
    }),
    { share: 0 },
  ));
