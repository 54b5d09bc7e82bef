// Calibration on two workers, beside two independent processes that each take half the samples.
// Arguments: the number of rounds, then corpus entries.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { exportEntry } from '../support/corpus.mjs';
import { command, inScratchFolder } from './support/command.mjs';
import { interleave, printTable } from './support/measure.mjs';

/** How many times each entry's calibration set is gone through: a few seconds' work. */
const REPEATS = { resnet8: 60, face_short: 12, pose_full: 2 };

const [rounds = '3', ...chosen] = process.argv.slice(2);

async function seconds(...jobs) {
  const start = performance.now();
  await Promise.all(jobs.map((job) => job()));
  return (performance.now() - start) / 1000;
}

async function compare(name, folder) {
  const { model, calibration } = await exportEntry(name);
  const repeats = REPEATS[name] ?? 2;
  const calibrate = (times, jobs, output) => () =>
    promisify(execFile)(command[0], [
      ...[command[1], 'calibrate', model, '--jobs', jobs, '-o', join(folder, output)],
      ...Array(times).fill(['--calibration', calibration]).flat(),
    ]);
  const { one, two, apart } = await interleave(
    {
      one: () => seconds(calibrate(repeats, 1, 'a.json')),
      two: () => seconds(calibrate(repeats, 2, 'a.json')),
      apart: () =>
        seconds(calibrate(repeats / 2, 1, 'a.json'), calibrate(repeats / 2, 1, 'b.json')),
    },
    Number(rounds),
  );
  return [name, one, two, apart, apart / two];
}

await inScratchFolder(async (folder) => {
  const rows = [];
  for (const name of chosen.length > 0 ? chosen : Object.keys(REPEATS))
    rows.push(await compare(name, folder));
  const header = [
    'Model',
    'One worker, s',
    'Two workers, s',
    'Two processes, s',
    'Share of their speed',
  ];
  printTable('Calibration', header, rows);
});
