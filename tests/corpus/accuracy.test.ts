import { join } from 'node:path';
import { quantize, type QuantizeOptions } from 'bitpress';
import { expect, test } from 'vitest';
import { median } from '../bench/support/measure.mjs';
import { betterPeerSnrDb, entryNames, exportEntry, score } from '../support/corpus.mjs';
import { folderWith } from '../support/data.js';

async function scored(name: string, options: QuantizeOptions) {
  const { model, calibration } = await exportEntry(name);
  const output = join(folderWith(), `${name}.tflite`);
  // The peers calibrate on every sample.
  const usual = { recipe: 'static_wi8_ai8', calibration, output, holdout: 0 };
  await quantize(model, { ...usual, allowDegraded: true, ...options });
  return score(name, output);
}

test('best leads the better peer by a median of 4 dB, and by 2 dB on each', async () => {
  const leads = [];
  for (const name of entryNames) {
    const lead = (await scored(name, { effort: 'best' })).snr_db - betterPeerSnrDb[name];
    expect(lead, name).toBeGreaterThanOrEqual(2);
    leads.push(lead);
  }
  expect(median(leads)).toBeGreaterThanOrEqual(4);
}, 1_800_000);

test.for(['resnet8', 'kws'])('int4 weights cost %s at most 2.5 points', async (name) => {
  const { top1, top1_float } = await scored(name, { recipe: 'static_wi4_ai8', effort: 'best' });
  expect(top1_float - top1).toBeLessThanOrEqual(2.5);
});

test('a minimum SNR of 28 dB holds on the evaluation split of resnet8', async () => {
  const { snr_db } = await scored('resnet8', { minSnr: 28 });
  expect(snr_db).toBeGreaterThanOrEqual(28);
});
