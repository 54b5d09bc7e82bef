// A part of the differential sweep; `npm run bench -- sweep` runs the whole.
import { buildModel, describeModel, quantize } from 'bitpress';
import { expect, test } from 'vitest';

import { buildBatch } from '../../support/sweep/batch.js';
import { Sweep, sweepForms, titleOf } from '../../support/sweep/sweep.js';

const CASES = 16;

/** Those in which the sweep has found faults. */
const DELICATE = [
  /^(ADD RELU|SUB RELU_N1_TO_1|MUL RELU6|RELU|RELU6|DIV|MINIMUM|TANH|GELU|LOG_SOFTMAX) int/,
  /^(EQUAL|GREATER|LESS with a constant|SPACE_TO_BATCH_ND) int/,
  /^(CONV_2D RELU6|FULLY_CONNECTED no bias) /,
  /^FULLY_CONNECTED (int8 w4 CHANNELWISE|dynamic w4 BLOCK|float16|8192 terms)/,
];

const forms = await sweepForms();
const delicate = forms.filter((form) => DELICATE.some((pattern) => pattern.test(titleOf(form))));

test.each(delicate.map((form) => [titleOf(form), form] as const))('%s', async (_, form) => {
  const sweep = new Sweep();
  const faults = await sweep.run(form, 0, form.isLong ? 1 : CASES);
  if (form.spec.mode === 'dynamic' && !form.isLong) faults.push(...(await sweep.run(form, 1, 2)));
  expect(faults).toEqual([]);
  expect(sweep.counts.quantizedCases).toBeGreaterThan(0);
});

test('the judge finds a scale that is off by a tenth, on every runtime', async () => {
  const form = forms.find((one) => titleOf(one) === 'ABS int8')!;
  const batch = await buildBatch(form, [1, 2], true);
  const { model } = await quantize(batch.model, {
    recipe: 'static_wi8_ai8',
    calibration: batch.samples.slice(0, 4),
    holdout: 0,
    allowDegraded: true,
    runtimeCheck: false,
  });
  const description = await describeModel(model);
  const { tensors, outputs } = description.subgraphs[0]!;
  // A smaller scale clips the largest values.
  (tensors[outputs![1] as number]!.quantization!.scales as number[])[0]! *= 0.9;
  const runtimes = ['xnnpack', 'builtin', 'reference', 'micro'];
  const verdicts = await new Sweep().judge(form, batch, await buildModel(description), runtimes);
  for (const runtime of runtimes)
    expect(verdicts[runtime]).toEqual([null, expect.stringContaining('outside')]);
});
