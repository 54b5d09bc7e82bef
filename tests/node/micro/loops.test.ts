// Recurrent layers as Keras 3 writes them, on TFLite Micro.
import { checkTarget, exportFirmware, type NdArray } from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import {
  joinOutputs,
  outputsOnLiteRt,
  quantized,
  recipeOf,
  samplesFor,
  worstSnrDb,
} from '../../support/quantizing.js';
import { sequenceModel } from './sequence-model.js';

test('a loop whose slices change size is refused, with the way out', async () => {
  const model = await sequenceModel();
  const { problems } = await checkTarget(model, 'micro');
  expect(problems.map(({ code }) => code)).toEqual(['dynamic-shape', 'dynamic-shape']);
  await expect(exportFirmware(model)).rejects.toThrow('unroll=True');

  const [sample] = await samplesFor(model, 1);
  const [expected]: NdArray[][] = await judge('litert.run', { model, samples: [sample] });
  expect(await judge('targets.micro_gives', { model, sample, expected })).toBe(false);
});

test.each([
  ['int8', 'static_wi8_ai8'],
  ['int16', 'static_wi8_ai16'],
  [
    'int8 with a float join',
    recipeOf({ mode: 'int8' }, { operation: 'CONCATENATION', mode: 'float' }),
  ],
  ['int8 with int16 slices', recipeOf({ mode: 'int8' }, { operation: 'SLICE', mode: 'int16' })],
])('in %s, the target gives it fixed shapes and it runs correctly', async (_, recipe) => {
  const outcome = await quantized(sequenceModel(), { recipe, target: 'micro' });
  const { source, model, samples, report } = outcome;
  expect(outcome.opNames(2)).toContain('DYNAMIC_UPDATE_SLICE');
  expect(outcome.opNames(2)).not.toContain('SLICE');
  for (const { subgraph, index, op } of report.layers.filter(({ op }) => op !== 'CONCATENATION'))
    expect(outcome.opNames(subgraph)[index]).toBe(op);
  const actual = joinOutputs(await judge('micro.run', { model, samples }));
  expect(worstSnrDb(await outputsOnLiteRt(source, samples), actual)).toBeGreaterThan(30);
});

test('a loop that does not simply replace a row is refused', async () => {
  await expect(quantized(sequenceModel(0), { target: 'micro' })).rejects.toThrow('unroll=True');
});
