// The search on two workers against one. Two independent processes show the most that the machine
// allows, as two busy cores are often slower than one. Arguments: the number of rounds, then corpus
// entries.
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
  const output = (label) => join(folder, `${label}.tflite`);
  const cpuSeconds = {};
  const run = async (label, jobs) => {
    const measured = await measureCommand(
      ...['quantize', model, '--recipe', 'static_wi8_ai8', '--calibration', calibration],
      ...[...flags, '--allow-degraded', '--jobs', jobs, '-o', output(label)],
    );
    cpuSeconds[label] = measured.cpuSeconds;
    return measured.seconds;
  };
  const contenders = {
    one: () => run('one', 1),
    two: () => run('two', 2),
    apart: async () => Math.max(...(await Promise.all([run('first', 1), run('second', 1)]))),
  };
  const { one, two, apart } = await interleave(contenders, Number(rounds), 0);
  if (!readFileSync(output('one')).equals(readFileSync(output('two')))) {
    throw new Error(`Two workers give other bytes than one for ${name} ${flags.join(' ')}`);
  }
  return [
    name,
    flags.join(' '),
    one,
    two,
    one / two,
    (2 * one) / apart,
    cpuSeconds.one,
    cpuSeconds.two,
  ];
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
    'That of two processes',
    'CPU of one, s',
    'CPU of two, s',
  ];
  printTable('Searching, with the same bytes', header, rows);
});
