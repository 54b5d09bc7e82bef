// The check's verdict on single ops, against what TFLite Micro computes from them.
import { checkTarget } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { mathCases } from '../runtime/math-cases.js';
import { movementCases } from '../runtime/movement-cases.js';
import {
  buildShapedCase,
  fed,
  float,
  int32,
  int64,
  ints,
  op,
  type OpCase,
  quantized,
  scalar,
  titleOf,
  weights,
} from '../runtime/op-case.js';

/** The problem codes of the case, once it is seen that TFLite Micro fails exactly if there are any. */
async function verdictOn(one: OpCase, { storeShapes = true } = {}) {
  const { model: shaped, shapeless, sample, expected } = await buildShapedCase(one);
  const model = storeShapes ? shaped : shapeless;
  const { runs, problems } = await checkTarget(model, 'micro');
  const isRight = await judge('targets.micro_gives', { model, sample, expected });
  expect(runs, problems[0]?.reason).toBe(isRight);
  return problems.map(({ code }) => code);
}

describe('ops of many options and types', () => {
  const cases = [...movementCases, ...mathCases].filter(({ customCode }) => !customCode);
  test.each(cases.map((one) => [titleOf(one), one] as const))('%s', async (_, one) => {
    await verdictOn(one);
  });
});

const narrow = quantized('int8', 6 / 255, -128);
const wide = quantized('int8', 0.1, 10);
const centred = quantized('int8', 0.1);
// Below a scale of 1/256, it is LiteRT's own int16 GREATER that goes wrong.
const [fine, coarse] = [quantized('int16', 0.01), quantized('int16', 0.1)];
const padded = (kind: typeof wide, margin: number) =>
  op(
    'SPACE_TO_BATCH_ND',
    [fed(kind, [1, 2, 2, 1]), ints([2, 2]), ints(Array(4).fill(margin), [2, 2])],
    kind,
  );
const greater = (left: typeof fine) =>
  op('GREATER', [fed(left, [64], [-3, 3]), fed(fine, [64], [-3, 3])], { type: 'bool' });
const joined = (count: number) =>
  op('CONCATENATION', Array(count).fill(fed(float, [1])), float, { axis: 0 });
const sliced = (begin: number[], end: number[], masks = {}) =>
  op(
    'STRIDED_SLICE',
    [fed(float, [4, 5]), ints(begin), ints(end), ints(begin.map(() => 1))],
    float,
    masks,
  );
const prelu = (shape: number[]) => op('PRELU', [fed(float, shape), weights(float, [2])], float);

test.each<[string, OpCase, string[]]>([
  ['RELU6 in one scale', op('RELU6', [fed(wide, [64])], wide), []],
  ['RELU6 that rescales', op('RELU6', [fed(wide, [64])], narrow), ['wrong-numbers']],
  ['padding at zero point 0', padded(centred, 1), []],
  ['no padding', padded(wide, 0), []],
  ['padding at another zero point', padded(wide, 1), ['wrong-numbers']],
  ['int16 GREATER in one scale', greater(fine), ['missing-type']],
  ['int16 GREATER in two scales', greater(coarse), ['missing-type']],
  ['10 joined inputs', joined(10), []],
  ['11 joined inputs', joined(11), ['operands']],
  ['a plain slice', sliced([1, 1], [3, 3]), []],
  ['an ellipsis', sliced([0, 1], [0, 3], { ellipsis_mask: 1 }), ['operands']],
  ['a new axis', sliced([0, 1], [0, 3], { new_axis_mask: 1 }), ['operands']],
  ['relative ends', sliced([1, 1], [2, 2], { offset: true }), ['operands']],
  ['too few indices', sliced([1], [3]), ['operands']],
  ['PRELU of 4 axes', prelu([2, 2, 2, 2]), []],
  ['PRELU of 5 axes', prelu([2, 2, 2, 2, 2]), ['operands']],
  [
    'an int64 axis',
    op('ARG_MAX', [fed(float, [2, 3]), scalar(1, int64)], int32, { output_type: 'INT32' }),
    ['operands'],
  ],
  [
    'a product of int16 by int8',
    op('BATCH_MATMUL', [fed(fine, [2, 2]), weights(centred, [2, 2])], coarse, {}),
    ['weight-type'],
  ],
])('%s', async (_, one, codes) => {
  expect(await verdictOn(one)).toEqual(codes);
});

test('an output without a stored shape', async () => {
  const one = op('TANH', [fed(float, [8])], float);
  expect(await verdictOn(one, { storeShapes: false })).toEqual(['operands']);
});
