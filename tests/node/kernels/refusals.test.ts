// A model whose operands do not fit its op gets a message, and the engine goes on working.
import { run } from 'bitpress';
import type { TensorDescription } from 'bitpress';
import { expect, test } from 'vitest';
import { type Case, Operands } from './cases.js';

const operands = new Operands(1);
const float = (...shape: number[]) => ({ shape });
const constant = (...shape: number[]) => operands.constant({ shape });
const int8 = (...shape: number[]) => operands.activation('int8', shape);
const integers = (...data: number[]) => ({ type: 'int32' as const, shape: [data.length], data });
const STEP = { padding: 'SAME', stride_h: 1, stride_w: 1 };
const IMAGE = float(1, 4, 4, 3);
const FILTER = constant(2, 3, 3, 3);

type Row = [
  op: string,
  inputs: TensorDescription[],
  options: Case['options'],
  message: RegExp,
  output?: TensorDescription,
];

// prettier-ignore
const ROWS: Row[] = [
  ['CONV_2D', [float(4, 4, 3), FILTER], STEP, /rank must be 4/],
  ['CONV_2D', [IMAGE, constant(2, 3, 3, 2)], STEP, /do not fit an input/],
  ['CONV_2D', [IMAGE, FILTER, constant(1)], STEP, /for 2 channels/],
  ['CONV_2D', [IMAGE, FILTER], { ...STEP, stride_w: 0 }, /must all be positive/],
  ['CONV_2D', [IMAGE, FILTER], { ...STEP, dilation_w_factor: 2 ** 31 - 1 }, /axis of \d+ entries/],
  ['CONV_2D', [IMAGE, FILTER], { ...STEP, dilation_w_factor: 2 ** 29, dilation_h_factor: 2 ** 29 }, /the limit is/],
  ['CONV_2D', [IMAGE, FILTER], { ...STEP, fused_activation_function: 'SIGN_BIT' }, /fused activation/],
  ['CONV_2D', [int8(1, 4, 4, 3), FILTER], STEP, /as float32/, int8()],
  ['CONV_2D', [int8(1, 4, 4, 3), operands.weights('int8', [2, 3, 3, 3], 3)], STEP, /3 scales along axis 3/, int8()],
  ['CONV_2D', [int8(1, 4, 4, 3), operands.weights('int8', [2, 3, 3, 3])], STEP, /is int8, but/],
  ['DEPTHWISE_CONV_2D', [IMAGE, constant(1, 3, 3, 4)], STEP, /do not fit an input/],
  ['TRANSPOSE_CONV', [integers(1, 9, 4, 2), FILTER, IMAGE], STEP, /cannot come from/],
  ['TRANSPOSE_CONV', [integers(2, 4, 4, 2), FILTER, IMAGE], STEP, /cannot come from/],
  ['FULLY_CONNECTED', [float(2, 5), constant(3, 4)], {}, /do not fit an input/],
  ['BATCH_MATMUL', [float(2, 5), float(4, 3)], {}, /cannot be multiplied/],
  ['BATCH_MATMUL', [float(2, 2, 4), float(3, 4, 3)], {}, /do not broadcast/],
  ['ADD', [float(2, 5), float(4)], {}, /do not broadcast/],
  ['ADD', [float(4), int8(4)], {}, /is float32, but/],
  ['MAX_POOL_2D', [IMAGE], { ...STEP, filter_width: -1, filter_height: 2 }, /must all be positive/],
  ['RESIZE_BILINEAR', [IMAGE, integers(0, 4)], {}, /cannot be resized/],
  ['RESIZE_BILINEAR', [IMAGE, integers(2 ** 15, 2 ** 15)], {}, /limit/],
  ['QUANTIZE', [float(4)], undefined, /scale/, { type: 'int8', quantization: { scales: [0] } }],
  ['DEQUANTIZE', [{ type: 'int8', shape: [4] }], undefined, /no scale/],
];

test.each(ROWS)('%s, case %#', async (op, inputs, options, message, output = {}) => {
  const { model, samples } = await operands.build({ op, options, inputs, output });
  await expect(run(model, samples)).rejects.toThrow(message);
});

test('a VALID window larger than its input gives an empty output', async () => {
  const conv = {
    op: 'CONV_2D',
    options: { ...STEP, padding: 'VALID' },
    inputs: [float(1, 2, 4, 3), FILTER],
    output: {},
  };
  const { model, samples } = await operands.build(conv);
  const [[output]] = await run(model, samples);
  expect(output.shape).toEqual([1, 0, 2, 2]);
});
