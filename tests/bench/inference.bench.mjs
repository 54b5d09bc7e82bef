// Inference beside LiteRT.js on one thread, in Node and in Chromium. Both are handed their inputs
// from JavaScript. Arguments: the number of rounds, then the models. MODEL:RECIPE is quantized first.
import { withNode } from './support/node-engine.mjs';
import { readFileSync } from 'node:fs';
import { quantize } from 'bitpress';
import { withBrowser } from './support/browser.mjs';
import { loadEntry, zooNames } from './support/entries.mjs';
import { geometricMean, interleave, printTable } from './support/measure.mjs';

const MEASUREMENT_MS = 1000;
const [rounds = '7', ...chosen] = process.argv.slice(2);
const names =
  chosen.length > 0 ? chosen : zooNames(['minilm', 'deit_tiny', 'resnet18', 'mobilenet_v3']);

async function modelOf({ float32, calibration }, recipe) {
  if (!recipe) return float32;
  // LiteRT.js takes no int8 inputs.
  const options = {
    recipe,
    calibration,
    maxSamples: 2,
    io: 'float32',
    allowDegraded: true,
    runtimeCheck: false,
  };
  return (await quantize(float32, options)).model;
}

async function compare(name, { call, share, cpuMs }) {
  const [entryName, recipe] = name.split(':');
  const entry = await loadEntry(entryName);
  await call('open', share(await modelOf(entry, recipe)), share(readFileSync(entry.calibration)));
  await call('openPeer');
  const cpuOf = async (...work) => {
    const start = await cpuMs();
    await call(...work);
    return (await cpuMs()) - start;
  };
  await call('peerInference', 3);
  const count = Math.ceil((3 * MEASUREMENT_MS) / Math.max(await cpuOf('peerInference', 3), 10));
  const { ours, peer } = await interleave(
    {
      // Each of our calls also loads the model, which the difference leaves out.
      ours: async () => ((await cpuOf('runAll', count + 1)) - (await cpuOf('runAll', 1))) / count,
      peer: async () => (await cpuOf('peerInference', count)) / count,
    },
    Number(rounds),
  );
  return [name, ours, peer, ours / peer];
}

for (const withEngine of names.length > 0 ? [withNode, withBrowser] : []) {
  await withEngine('tests/bench/support/inference-page.mjs', async (engine) => {
    const rows = [];
    for (const name of names) rows.push(await compare(name, engine));
    printTable(
      `CPU milliseconds an inference, ${engine.version}, ${await engine.call('build')} build`,
      ['Model', 'Ours', 'LiteRT.js', 'Ours / LiteRT.js'],
      [...rows, ['Geometric mean', '', '', geometricMean(rows.map((row) => row[3]))]],
    );
  });
}
