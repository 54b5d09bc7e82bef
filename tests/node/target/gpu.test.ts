// The table of what the GPU takes, against LiteRT's accelerator on a software driver.
import { buildModel, checkTarget, describeModel, type NdArray, quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { convNet, Graph, SAME } from '../../support/models.js';
import { opCases } from '../../support/op-cases.js';
import {
  joinOutputs,
  outputsOnLiteRt,
  quantized,
  samplesFor,
  worstSnrDb,
} from '../../support/quantizing.js';
import { type Form, forms, modelForTarget, modelOf, sourceOf, titleOf } from './forms.js';

/** Whether the GPU takes all of the model, and computes what the CPU does. */
async function isRightOnGpu(model: Uint8Array, sample: NdArray[]) {
  const outputs: NdArray[] | null = await judge('gpu.run', { model, sample });
  if (outputs === null) return false;
  const expected = await outputsOnLiteRt(model, [sample]);
  const found = joinOutputs([outputs]);
  return String(found) === String(expected) || worstSnrDb(expected, found) > 25;
}

async function expectAsOnGpu(model: Uint8Array, sample: NdArray[]) {
  const { slowOps } = await checkTarget(model, 'gpu');
  expect(await isRightOnGpu(model, sample), slowOps[0]?.reason).toBe(slowOps.length === 0);
}

const titled = (some: Form[]) => some.map((form) => [titleOf(form), form] as const);
const floatForms = Object.keys(opCases).map((op): Form => ({ op, mode: 'float' }));
// The table refuses int16 by one rule, so one op stands for all.
const someForms = forms.filter(({ op, mode }) => mode !== 'int16' || op === 'ADD');

const crashesGpu = ({ op, mode, bits, granularity }: Form) =>
  granularity === 'BLOCKWISE_32' ||
  (op === 'EMBEDDING_LOOKUP' &&
    mode === 'weight-only' &&
    bits === 8 &&
    granularity === 'TENSORWISE');

describe('the check agrees with the GPU', () => {
  test.each(titled(floatForms))('%s', async (_, form) => {
    const { source, samples } = await sourceOf(form);
    await expectAsOnGpu(source, samples[0]);
  });

  test.each(titled(someForms))('%s', async (_, form) => {
    const { model, samples } = await modelOf(form);
    if (crashesGpu(form)) expect((await checkTarget(model, 'gpu')).runs).toBe(false);
    else await expectAsOnGpu(model, samples[0]);
  });

  test.each([
    ['of one rank', (g: Graph) => g.input([1, 1, 1, 8])],
    ['with a constant of another rank', (g: Graph) => g.random([8])],
  ])('an int8 sum %s', async (_, operand) => {
    const g = new Graph();
    const sum = g.op('ADD', [g.input([1, 4, 4, 8]), operand(g)], [1, 4, 4, 8]);
    const { model, samples } = await quantized(g.output(sum).build(), { io: 'float32' });
    await expectAsOnGpu(model, samples[0]);
  });
});

test('the target keeps each op on the GPU, whatever form the recipe asks for', async () => {
  for (const form of someForms) {
    const result = await modelForTarget(form, 'gpu');
    if (!result || (await checkTarget(result.source, 'gpu')).slowOps.length > 0) continue;
    expect((await checkTarget(result.model, 'gpu')).slowOps, titleOf(form)).toEqual([]);
  }
});

test('weight-only int8 fails the check, and the target stores it as the GPU wants it', async () => {
  const recipe = 'weight_only_wi8_afp32';
  const plain = await quantized(convNet(), { recipe });
  expect((await checkTarget(plain.model, 'gpu')).problems[0].code).toBe('weight-only');

  const fitted = await quantized(convNet(), { recipe, target: 'gpu' });
  expect(fitted.opNames()).not.toContain('DEQUANTIZE');
  expect(fitted.layer('CONV_2D').weights).toMatchObject({ type: 'int8', granularity: 'channel' });
  expect(await isRightOnGpu(fitted.model, fitted.samples[0])).toBe(true);
});

test.each([true, false])('the default recipe stays on the GPU (samples: %s)', async (given) => {
  const g = new Graph();
  const layer = (x: number) =>
    g.op('CONV_2D', [x, g.random([32, 3, 3, 32]), g.random([32])], [1, 8, 8, 32], SAME);
  const source = await g.output(layer(layer(g.input([1, 8, 8, 32])))).build();
  const samples = await samplesFor(source, 32);
  const { model } = await quantize(source, {
    target: 'gpu',
    ...(given && { calibration: samples }),
  });
  expect(model.length).toBeLessThan(source.length / 3);
  expect(await isRightOnGpu(model, samples[0])).toBe(true);
});

test('a constant without elements stays a constant to the GPU, in every file', async () => {
  const withShape = (shape: object) => {
    const g = new Graph();
    const scalar = g.op(
      'RESHAPE',
      [g.input([1]), g.tensor({ shape: [0], type: 'int32', ...shape })],
      [],
    );
    const layer = g.op('FULLY_CONNECTED', [g.input([1, 32]), g.random([32, 32])], [1, 32]);
    const pair = g.op('PACK', [scalar, g.random([])], [2], { values_count: 2 });
    return g.output(layer).output(pair).build();
  };
  const takesWhole = (model: Uint8Array) => judge('gpu.takes_whole', { model });
  const source = await withShape({ data: [] });
  expect(await takesWhole(source)).toBe(true);
  expect(await takesWhole(await buildModel(await describeModel(source)))).toBe(true);
  expect(await takesWhole((await quantize(source, { recipe: 'dynamic_wi8_afp32' })).model)).toBe(
    true,
  );
  expect(await takesWhole(await withShape({}))).toBe(false);
});
