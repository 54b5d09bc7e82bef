// What one more sample adds to the CPU time of `bitpress calibrate` on one thread, reading included,
// and to AI Edge Quantizer's native calibration on one thread, whose samples are in memory.
// Arguments: the number of rounds, then the models.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { judge } from '../support/judge.mjs';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { loadEntry, zooNames } from './support/entries.mjs';
import { geometricMean, interleave, printTable } from './support/measure.mjs';

const ZOO = ['resnet18', 'mobilenet_v3', 'efficientnet_b0', 'deit_tiny', 'minilm', 'distilbert'];
const MEASUREMENT_MS = 2500;

/** By then V8 has optimized the kernels. */
const BASE_SAMPLES = 4;

const [rounds = '5', ...chosen] = process.argv.slice(2);

async function compare(name, folder) {
  const entry = await loadEntry(name);
  const model = join(folder, 'model.tflite');
  writeFileSync(model, entry.float32);
  const stored = await judge('peer_speed.open_model', { model, samples: entry.calibration });
  const count = Math.ceil(MEASUREMENT_MS / (await judge('peer_speed.sample_ms')));
  // The file is named as often as it takes to have enough samples.
  const copies = Math.ceil((count + BASE_SAMPLES) / stored);
  const flags = [
    ...Array(copies).fill(['-c', entry.calibration]).flat(),
    ...['-o', join(folder, 'statistics.json'), '--jobs', 1, '--max-samples'],
  ];
  const ourMs = async (samples) =>
    1000 * (await measureCommand('calibrate', model, ...flags, samples)).cpuSeconds;
  const aeqMs = (samples) => judge('peer_speed.calibration_ms', { count: samples });
  const perSample = (ms) => async () =>
    ((await ms(count + BASE_SAMPLES)) - (await ms(BASE_SAMPLES))) / count;
  const { ours, aeq } = await interleave(
    { ours: perSample(ourMs), aeq: perSample(aeqMs) },
    Number(rounds),
  );
  return [name, ours, aeq, aeq / ours];
}

const rows = [];
for (const name of chosen.length > 0 ? chosen : ['resnet8_large', ...zooNames(ZOO)])
  rows.push(await inScratchFolder((folder) => compare(name, folder)));
printTable(
  `CPU milliseconds a sample, Node ${process.versions.node}`,
  ['Model', 'Ours', 'AEQ', 'AEQ / ours'],
  [...rows, ['Geometric mean', '', '', geometricMean(rows.map((row) => row[3]))]],
);
