// The search on two workers against one. Arguments: the number of rounds, then corpus entries.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { exportEntry } from '../support/corpus.mjs';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { interleave, printTable } from './support/measure.mjs';

const SEARCHES = [
  ['--effort', 'best'],
  ['--min-snr', '25'],
];

const [rounds = '3', ...chosen] = process.argv.slice(2);

async function compare(name, flags, folder) {
  const { model, calibration } = await exportEntry(name);
  const output = (jobs) => join(folder, `${jobs}.tflite`);
  const cpuSeconds = {};
  const run = (jobs) => async () => {
    const measured = await measureCommand(
      ...['quantize', model, '--recipe', 'static_wi8_ai8', '--calibration', calibration],
      ...[...flags, '--allow-degraded', '--jobs', jobs, '-o', output(jobs)],
    );
    cpuSeconds[jobs] = measured.cpuSeconds;
    return measured.seconds;
  };
  const { one, two } = await interleave({ one: run(1), two: run(2) }, Number(rounds));
  if (!readFileSync(output(1)).equals(readFileSync(output(2)))) {
    throw new Error(`Two workers give other bytes than one for ${name} ${flags.join(' ')}`);
  }
  return [name, flags.join(' '), one, two, one / two, cpuSeconds[1], cpuSeconds[2]];
}

await inScratchFolder(async (folder) => {
  const rows = [];
  for (const name of chosen.length > 0 ? chosen : ['hand_full']) {
    for (const flags of SEARCHES) rows.push(await compare(name, flags, folder));
  }
  const header = [
    'Model',
    'Search',
    'One worker, s',
    'Two, s',
    'Speed-up',
    'CPU of one, s',
    'CPU of two, s',
  ];
  printTable('Searching, with the same bytes', header, rows);
});
