import { describeModel, quantize } from 'bitpress';
import type { NdArray } from 'bitpress';
import { expect, test } from 'vitest';
import { snrDb } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { buildCase } from './op-case.js';
import type { OpCase } from './op-case.js';
import { LSTM_FEATURES, lstm, svdf } from './recurrent-cases.js';

/** Each int8 rounding costs about 45 dB; the input, the weights and every time step add theirs. */
const LEAST_SNR_DB = 30;

async function quantizeCase(one: OpCase, recipe = 'static_wi8_ai8') {
  const { model } = await buildCase(one);
  const samples: NdArray[][] = [];
  for (let seed = 2; seed < 10; seed++) samples.push(...(await buildCase(one, seed)).samples);
  return {
    model,
    samples,
    result: await quantize(model, { recipe, calibration: samples, io: 'float32', keepState: true }),
  };
}

const allValues = (results: NdArray[][]) =>
  results.flat().flatMap((output) => [...(output.data as Float32Array)]);

test.each([
  ...LSTM_FEATURES.map((features) => [JSON.stringify(features), lstm('float', features)] as const),
  ['SVDF', svdf('float')] as const,
])('the fully integer form runs in LiteRT and stays close: %s', async (_title, one) => {
  const { model, samples, result } = await quantizeCase(one);
  const [graph] = (await describeModel(result.model)).subgraphs;
  const operands = graph?.operators?.find(({ op }) => op === one.op)?.inputs ?? [];
  const types = operands.flatMap((index) => graph?.tensors[Number(index ?? -1)]?.type ?? []);
  expect(types[0]).toBe('int8');
  expect(types).not.toContain('float32');
  const expected = await judge('litert.run', { model, samples, kernels: 'builtin' });
  const actual = await judge('litert.run', { model: result.model, samples, kernels: 'builtin' });
  expect(snrDb(allValues(expected), allValues(actual))).toBeGreaterThan(LEAST_SNR_DB);
});

test.each([
  [
    lstm('float', { options: { fused_activation_function: 'RELU6' } }),
    'static_wi8_ai8',
    'no activation but tanh',
  ],
  [lstm('float', {}), 'static_wi8_ai16', 'int16'],
  [{ ...svdf('float'), options: { rank: 2 } }, 'static_wi8_ai8', 'no activation but RELU'],
])(
  'an op that LiteRT cannot run in integers stays in float, with the reason (%#)',
  async (one, recipe, reason) => {
    await expect(quantizeCase(one, recipe)).rejects.toThrow(reason);
  },
);
