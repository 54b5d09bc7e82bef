// The default recipe on trained models, and on the inputs that once failed, by their own scorers.
import { join } from 'node:path';
import { quantize } from 'bitpress';
import { expect, test } from 'vitest';
import { projectRoot, runIn } from '../support/command.js';
import { corpus, exportEntry, score } from '../support/corpus.mjs';
import { folderWith } from '../support/data.js';

test.each(['resnet8', 'vww', 'mnist_cnn', 'mnist_lstm'])(
  '%s stays within 1 point, or has 18 dB on every output',
  async (name) => {
    const { model, calibration } = await exportEntry(name);
    const output = join(folderWith(), 'result.tflite');
    await quantize(model, { calibration, output });
    const { top1, top1_float, snr_db_per_output } = await score(name, output);
    if (top1) expect(top1_float - top1).toBeLessThanOrEqual(1);
    else expect(Math.min(...snr_db_per_output)).toBeGreaterThanOrEqual(18);
  },
);

test('the small cases of the default recipe hold', async () => {
  const names = `yolo-pixels regression-units log-mel gesture-history dtln-packed-state
    streaming-variable unrolled-gru-grows qat-export-refused`.split(/\s+/);
  const scorer = join(corpus, '../cases/score.py');
  const { code, stdout } = await runIn(projectRoot, process.env.BITPRESS_PYTHON!, [
    scorer,
    ...names,
  ]);
  expect(code, stdout).toBe(0);
});
