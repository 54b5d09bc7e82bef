// One table serves the report, the planner and the check. The releases here were seen on old
// wheels, by `npm run bench -- releases`.
import { checkTarget, inspect } from 'bitpress';
import { expect, test } from 'vitest';
import { Graph, SAME } from '../../support/models.js';
import { quantized } from '../../support/quantizing.js';
import { type Form, forms, modelForTarget, modelOf, sourceOf, titleOf } from './forms.js';

const runsOn = async (model: Uint8Array, oldestRuntimeVersion: string) =>
  (await checkTarget(model, { oldestRuntimeVersion })).runs;

test.each<[Form, string, string]>([
  [{ op: 'FULLY_CONNECTED', mode: 'int8' }, '2.9.1', '2.10.0'],
  [{ op: 'FULLY_CONNECTED', mode: 'int8', bits: 4 }, '2.18.0', '2.20.0'],
  [
    { op: 'FULLY_CONNECTED', mode: 'dynamic', bits: 4, granularity: 'BLOCKWISE_32' },
    '2.20',
    '2.21.0',
  ],
  [{ op: 'BATCH_MATMUL', mode: 'dynamic' }, '2.18.0', '2.20.0'],
  [{ op: 'BATCH_MATMUL', mode: 'int16' }, '2.21.0', '2.22.0'],
  [{ op: 'CONV_2D', mode: 'dynamic', bits: 4 }, '2.18.0', '2.20.0'],
  [{ op: 'TRANSPOSE_CONV', mode: 'dynamic' }, '2.14.0', '2.18.0'],
  [{ op: 'EXP', mode: 'int8' }, '2.12.0', '2.13.0'],
  [{ op: 'DIV', mode: 'int8' }, '2.14.0', '2.20.0'],
  [{ op: 'SUM', mode: 'int16' }, '2.14.0', '2.20.0'],
  [{ op: 'ELU', mode: 'int8' }, '2.3.0', '2.7.0'],
])('%j does not run on %s, and needs %s', async (form, before, first) => {
  const { model } = await modelOf(form);
  expect((await inspect(model)).minRuntimeVersion).toBe(first);
  expect([await runsOn(model, before), await runsOn(model, first)]).toEqual([false, true]);
});

test('with an oldest runtime, no form needs a newer one', async () => {
  for (const form of forms) {
    const { source } = await sourceOf(form);
    if (!(await runsOn(source, '2.7.0'))) continue;
    const result = await modelForTarget(form, { oldestRuntimeVersion: '2.7.0' });
    if (!result) continue;
    const [major, minor] = (await inspect(result.model)).minRuntimeVersion!.split('.').map(Number);
    expect(major * 100 + minor, titleOf(form)).toBeLessThanOrEqual(207);
  }
});

test('for an old runtime, float16 convolutions get a float16 bias if that can hold it', async () => {
  const g = new Graph();
  const layer = (x: number, bias: number) =>
    g.op('CONV_2D', [x, g.random([2, 3, 3, 2]), g.constant([2], [bias, 0])], [1, 4, 4, 2], SAME);
  const source = g.output(layer(layer(g.input([1, 4, 4, 2]), 0.5), 1e5)).build();
  const target = { oldestRuntimeVersion: '2.14.0' };
  const outcome = await quantized(source, { recipe: 'float16', target });
  expect(outcome.opNames()).toEqual(['DEQUANTIZE', 'DEQUANTIZE', 'CONV_2D', 'CONV_2D']);
  expect(await outcome.snrDb()).toBeGreaterThan(60);

  // Without that target the second layer is float16 too, beside a float32 bias.
  const { model } = await quantized(source, { recipe: 'float16' });
  expect([await runsOn(model, '2.18.0'), await runsOn(model, '2.20.0')]).toEqual([false, true]);
});
