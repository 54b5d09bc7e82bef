// Calibration per sample on one worker in Chromium, beside one plain float inference of LiteRT.js
// in the same page and beside AI Edge Quantizer's native calibration.
// Arguments: the number of rounds, then the models.
import { readFileSync } from 'node:fs';
import { judge } from '../support/judge.mjs';
import { withBrowser } from './support/browser.mjs';
import { CNN_NAMES, loadEntry } from './support/cnn-entries.mjs';
import { geometricMean, interleave, printTable } from './support/measure.mjs';

const MEASUREMENT_MS = 400;
const [rounds = '7', ...chosen] = process.argv.slice(2);

async function compare(name, { call, share }) {
  const entry = await loadEntry(name);
  await call('open', share(entry.float32), share(readFileSync(entry.calibration)));
  await call('openPeer');
  await judge('peer_speed.open_model', { model: entry.float32, samples: entry.calibration });
  await call('peerInference', 8);
  const count = Math.ceil(MEASUREMENT_MS / (await call('peerInference', 8)));
  const { ours, liteRt, aeq } = await interleave(
    {
      ours: () => call('calibration', count),
      liteRt: () => call('peerInference', count),
      aeq: () => judge('peer_speed.calibration_ms', { count: Math.ceil(count / 3) }),
    },
    Number(rounds),
  );
  return [name, ours, liteRt, ours / liteRt, aeq, aeq / ours];
}

await withBrowser('tests/bench/support/inference-page.mjs', async (browser) => {
  const rows = [];
  for (const name of chosen.length > 0 ? chosen : CNN_NAMES)
    rows.push(await compare(name, browser));
  const mean = (column) => geometricMean(rows.map((row) => row[column]));
  printTable(
    `Milliseconds a sample, ${browser.version}, ${await browser.call('build')} build`,
    [
      'Model',
      'Our calibration',
      'LiteRT.js inference',
      'Ours / LiteRT.js',
      'AEQ calibration',
      'AEQ / ours',
    ],
    [...rows, ['Geometric mean', '', '', mean(3), '', mean(5)]],
  );
});
