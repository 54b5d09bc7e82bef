// The table of what XNNPACK takes, against the delegate itself.
import { checkTarget, type TensorDescription } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { convNet, Graph, SAME } from '../../support/models.js';
import { caseGraph, ints, opCases } from '../../support/op-cases.js';
import { quantized } from '../../support/quantizing.js';
import { mathCases } from '../runtime/math-cases.js';
import { movementCases } from '../runtime/movement-cases.js';
import { buildCase, titleOf as caseTitle } from '../runtime/op-case.js';
import { forms, modelOf, titleOf } from './forms.js';

async function slowOpsAsOnXnnpack(model: Uint8Array) {
  const { slowOps } = await checkTarget(model, 'litert');
  const found = slowOps.filter(({ subgraph }) => subgraph === 0).map(({ op }) => op);
  expect(found).toEqual(await judge('targets.undelegated', { model }));
  return slowOps;
}

test.each(Object.keys(opCases))('float %s', async (op) => {
  await slowOpsAsOnXnnpack(await caseGraph(opCases[op]).build());
});

test.each(forms.map((form) => [titleOf(form), form] as const))('%s', async (_, form) => {
  await slowOpsAsOnXnnpack((await modelOf(form)).model);
});

describe('other options and types, with no stored output shapes', () => {
  const cases = [...movementCases, ...mathCases].filter(({ customCode }) => !customCode);
  test.each(cases.map((one) => [caseTitle(one), one] as const))('%s', async (_, one) => {
    await slowOpsAsOnXnnpack((await buildCase(one)).model);
  });
});

const codes = (scale: number, zeroPoint = 0): TensorDescription => ({
  type: 'int8',
  quantization: { scales: [scale], zeroPoints: [zeroPoint] },
});

const rescaling = (op: string, inputs: number, options?: { alpha: number }) => (ratio: number) => {
  const g = new Graph();
  const scales = op === 'MUL' ? [ratio, 1] : Array<number>(inputs).fill(ratio);
  const operands = scales.map((scale) => g.input([4], codes(scale)));
  return g.output(g.op(op, operands, { shape: [4], ...codes(1) }, options)).build();
};

test.each([
  ['ADD', rescaling('ADD', 2), 2 ** -10, 255],
  ['SUB', rescaling('SUB', 2), 2 ** -10, 255],
  ['MUL', rescaling('MUL', 2), 2 ** -16, 255],
  ['QUANTIZE', rescaling('QUANTIZE', 1), 2 ** -8, 128],
  ['LEAKY_RELU', rescaling('LEAKY_RELU', 1, { alpha: 0.25 }), 2 ** -6, 128],
])('%s falls off at its limits of scale', async (_, build, least, most) => {
  const counts = [];
  for (const ratio of [least * 0.99, least, most, most + 1])
    counts.push((await slowOpsAsOnXnnpack(await build(ratio))).length);
  expect(counts).toEqual([1, 0, 0, 1]);
});

const halves = (g: Graph, shape: number[]) =>
  g.op('DEQUANTIZE', [g.random(shape, { type: 'float16' })], shape);
const convolution = (g: Graph, input: number, weights = g.random([2, 1, 1, 2])) =>
  g.op('CONV_2D', [input, weights, g.random([2])], [1, 2, 2, 2], SAME);
const joined = (count: number) => (g: Graph) => {
  const inputs = Array.from({ length: count }, () => g.input([1]));
  return g.op('CONCATENATION', inputs, [count], { axis: 0 });
};
const product = (zeroPoint: number) => (g: Graph) => {
  const inputs = [g.input([2, 2], codes(1)), g.input([2, 2], codes(1, zeroPoint))];
  return g.op('BATCH_MATMUL', inputs, { shape: [2, 2], ...codes(1) }, {});
};

test.each<[string, (g: Graph) => number, string[]]>([
  ['five joined inputs', joined(5), []],
  ['six joined inputs', joined(6), ['CONCATENATION']],
  ['a symmetric right operand', product(0), []],
  ['an asymmetric right operand', product(3), ['BATCH_MATMUL']],
  [
    'a convolution whose input has no stored shape',
    (g) => convolution(g, g.op('RELU', [g.input([1, 2, 2, 2])], [])),
    ['CONV_2D'],
  ],
  [
    'a convolution with computed weights',
    (g) => convolution(g, g.input([1, 2, 2, 2]), g.input([2, 1, 1, 2])),
    ['CONV_2D'],
  ],
  [
    'a dense layer with computed weights',
    (g) => g.op('FULLY_CONNECTED', [g.input([1, 4]), g.input([2, 4])], [1, 2], {}),
    ['FULLY_CONNECTED'],
  ],
  [
    'a dense layer with a computed bias',
    (g) => g.op('FULLY_CONNECTED', [g.input([1, 4]), g.random([2, 4]), g.input([2])], [1, 2], {}),
    ['FULLY_CONNECTED'],
  ],
  [
    'float16 weights beside a float32 bias',
    (g) => convolution(g, g.input([1, 2, 2, 2]), halves(g, [2, 1, 1, 2])),
    [],
  ],
  [
    'a float16 bias beside float32 weights',
    (g) => g.op('FULLY_CONNECTED', [g.input([1, 4]), g.random([2, 4]), halves(g, [2])], [1, 2], {}),
    ['DEQUANTIZE', 'FULLY_CONNECTED'],
  ],
  [
    'a constant that is expanded for a slow op',
    (g) => g.op('GATHER', [halves(g, [4, 2]), ints(g, [1])], [1, 2], { axis: 0 }),
    ['DEQUANTIZE', 'GATHER'],
  ],
])('%s', async (_, build, names) => {
  const g = new Graph();
  const slowOps = await slowOpsAsOnXnnpack(await g.output(build(g)).build());
  expect(slowOps.map(({ opName }) => opName)).toEqual(names);
});

test('a slow op is named with its reason, and TFLite Micro has none', async () => {
  const { model } = await quantized(convNet(), { allowDegraded: true });
  expect(await checkTarget(model, 'litert')).toMatchObject({
    runs: true,
    slowOps: [
      { subgraph: 0, opName: 'SOFTMAX', name: 'scores', reason: 'XNNPACK has no int8 SOFTMAX.' },
    ],
  });
  expect((await checkTarget(model, 'micro')).slowOps).toEqual([]);
});
