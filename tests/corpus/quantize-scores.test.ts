// Static int8 of the trained models, as shipped, against the better of AEQ and TensorFlow.
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { quantize } from 'bitpress';
import { expect, test } from 'vitest';

import { betterPeerSnrDb, entryNames, exportEntry, score } from '../support/corpus.mjs';

const PLAIN_CNNS = ['resnet8', 'vww', 'mnist_cnn'];

test.each(entryNames)('%s', async (name) => {
  const { model, calibration } = await exportEntry(name);
  const output = join(dirname(model), 'static_wi8_ai8.tflite');
  await quantize(model, {
    ...{ recipe: 'static_wi8_ai8', calibration, output, holdout: 0 },
    ...{ validationSamples: 2, allowDegraded: true, runtimeCheck: false },
  });
  const { snr_db: snrDb, bytes } = (await score(name, output)) as { snr_db: number; bytes: number };
  const peerDb = betterPeerSnrDb[name] as number;
  const ratio = statSync(model).size / bytes;
  console.log(
    `${name}: ${snrDb.toFixed(1)} dB, peer ${peerDb}; ${bytes} bytes, ${ratio.toFixed(2)} times smaller`,
  );

  expect(snrDb).toBeGreaterThanOrEqual(peerDb - (PLAIN_CNNS.includes(name) ? 1.5 : 2));
  if (PLAIN_CNNS.includes(name)) expect(ratio).toBeGreaterThanOrEqual(2.5);
});
