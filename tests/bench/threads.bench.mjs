// Long jobs on one, two and eight threads. Two separate processes show the most that the machine
// allows, as two busy cores are often slower than one. Arguments: the number of rounds, then any of
// the jobs named below. It needs Linux, to tell one thread's time from another's.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { corpus, exportEntry } from '../support/corpus.mjs';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { interleave, printTable } from './support/measure.mjs';

function inZoo(...path) {
  if (!process.env.BITPRESS_ZOO) throw new Error('Set BITPRESS_ZOO to the folder of its models.');
  return join(process.env.BITPRESS_ZOO, ...path);
}

const JOBS = {
  async hand_full() {
    const { model, calibration } = await exportEntry('hand_full');
    return [model, '-c', calibration, '--recipe', 'static_wi8_ai8', '--effort', 'best'];
  },
  yolov8n: () => [inZoo('yolov8n/model.tflite'), '-c', inZoo('yolov8n/calibration.npz')],
  smollm2_chat: () => [
    ...[
      inZoo('smollm2_chat/model.litertlm'),
      '-c',
      join(corpus, '../zoo/data/wikitext2-valid.txt'),
    ],
    ...['--max-samples', 16, '--recipe', 'dynamic_wi4b32_afp32', '--effort', 'best'],
    ...['--without', 'rotation', '--without', 'awq'],
  ],
};

const [rounds = '3', ...chosen] = process.argv.slice(2);

/** What leaves the engine's own thread, the busiest of a one-thread run, is what was spread. */
function unspreadShare(one, two) {
  const engine = one.threadSeconds.indexOf(Math.max(...one.threadSeconds));
  return 1 - (one.threadSeconds[engine] - two.threadSeconds[engine]) / one.seconds;
}

async function compare(name, folder) {
  const args = await JOBS[name]();
  const last = {};
  const run = async (label, jobs) => {
    const flags = ['--allow-degraded', '--jobs', jobs, '-o', join(folder, label)];
    last[label] = await measureCommand('quantize', ...args, ...flags);
    return last[label].seconds;
  };
  const contenders = {
    one: () => run('one', 1),
    two: () => run('two', 2),
    apart: async () => Math.max(...(await Promise.all([run('first', 1), run('second', 1)]))),
  };
  const { one, two, apart } = await interleave(contenders, Number(rounds), 0);
  await run('eight', 8);
  for (const label of ['two', 'eight']) {
    if (readFileSync(join(folder, label)).equals(readFileSync(join(folder, 'one')))) continue;
    throw new Error(`${name} has other bytes on ${label} threads than on one`);
  }
  const share = unspreadShare(last.one, last.two);
  return {
    Job: name,
    'One thread, s': one,
    'Speed-up of two': one / two,
    'That of two processes': (2 * one) / apart,
    'CPU of eight, times': last.eight.cpuSeconds / last.one.cpuSeconds,
    'Memory of eight, times': last.eight.megabytes / last.one.megabytes,
    'Not spread, %': 100 * share,
    'Projected on 8': 1 / (share + (1 - share) / 8),
    'On 16': 1 / (share + (1 - share) / 16),
  };
}

await inScratchFolder(async (folder) => {
  const rows = [];
  for (const name of chosen.length > 0 ? chosen : Object.keys(JOBS))
    rows.push(await compare(name, folder));
  printTable('Threads, with the same bytes', Object.keys(rows[0]), rows.map(Object.values));
});
