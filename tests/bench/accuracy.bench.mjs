// The accuracy of `best` and `min-snr` on the corpus, as its scorer finds it on the official
// runtime. Arguments narrow it: tables by name (int8, int4, goal, methods) and entries by name.
// The tables zoo and micro are made only when named, and need BITPRESS_ZOO.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { quantize } from 'bitpress';
import { betterPeerSnrDb, entryNames, exportEntry, score } from '../support/corpus.mjs';
import { microTable, ZOO, zooTable } from './support/full-int8.mjs';
import { METHODS } from '../support/methods.mjs';
import { median, printTable } from './support/measure.mjs';

const folder = mkdtempSync(join(tmpdir(), 'bitpress-accuracy-'));
const words = process.argv.slice(2);

function narrowed(choices, kind) {
  const named = words.filter((word) => kind.includes(word));
  return named.length > 0 ? choices.filter((choice) => named.includes(choice)) : choices;
}

async function measure(name, options) {
  const { model, calibration } = await exportEntry(name);
  const output = join(folder, `${name}.tflite`);
  const cpuBefore = process.cpuUsage();
  const start = performance.now();
  const { report } = await quantize(model, {
    ...{ recipe: 'static_wi8_ai8', calibration, output, holdout: 0, allowDegraded: true },
    ...options,
  });
  const seconds = (performance.now() - start) / 1000;
  const { user, system } = process.cpuUsage(cpuBefore);
  const times = [seconds, (user + system) / 1e6];
  return { ...(await score(name, output)), report, times, originalBytes: statSync(model).size };
}

async function int8Table() {
  const rows = [];
  for (const name of narrowed(entryNames, entryNames)) {
    const fast = await measure(name, {});
    const best = await measure(name, { effort: 'best' });
    const peer = betterPeerSnrDb[name];
    rows.push([name, peer, fast.snr_db, best.snr_db, best.snr_db - peer, ...best.times]);
  }
  const header = [
    'Entry',
    'Better peer',
    'fast',
    'best',
    'Over the peer',
    'Seconds',
    'CPU seconds',
  ];
  printTable('Static int8: output SNR in dB', header, rows);
  const leads = rows.map((row) => row[4]);
  console.log(
    `\nOver the peer: median ${median(leads).toFixed(1)} dB, least ${Math.min(...leads).toFixed(1)} dB`,
  );
}

async function int4Table() {
  const rows = [];
  for (const name of narrowed(['resnet8', 'resnet8_large', 'kws'], entryNames)) {
    const fast = await measure(name, { recipe: 'static_wi4_ai8' });
    const best = await measure(name, { recipe: 'static_wi4_ai8', effort: 'best' });
    const percents = [best.top1_float, fast.top1, best.top1, best.top1_float - best.top1];
    rows.push([name, ...percents.map((value) => value.toFixed(2)), ...best.times]);
  }
  const header = ['Entry', 'Float', 'fast', 'best', 'Points lost', 'Seconds', 'CPU seconds'];
  printTable('static_wi4_ai8: top-1 in percent', header, rows);
}

async function goalTable() {
  const rows = [];
  for (const name of narrowed(['face_short', 'hand_full', 'pose_full'], entryNames)) {
    const result = await measure(name, { minSnr: 25 });
    const { precisions } = result.report.search.curve.find(({ chosen }) => chosen);
    const layers = Object.entries(precisions).map(([kind, count]) => `${count} ${kind}`);
    const sizes = [result.bytes, result.originalBytes].map((bytes) => bytes.toLocaleString('en'));
    const worst = Math.min(...result.snr_db_per_output);
    rows.push([name, worst, ...sizes, layers.join(', '), ...result.times]);
  }
  const header = ['Entry', 'Worst output', 'Bytes', 'Original', 'Layers', 'Seconds', 'CPU seconds'];
  printTable('--min-snr 25: SNR in dB', header, rows);
}

async function methodsTable() {
  const cases = [
    ['resnet8', 'static_wi8_ai8'],
    ['vww', 'static_wi8_ai8'],
    ['mnist_cnn', 'static_wi8_ai8'],
    ['face_short', 'static_wi8_ai8'],
    ['resnet8', 'static_wi4_ai8'],
  ].filter(([name]) => narrowed(entryNames, entryNames).includes(name));
  const row = async (title, options) => {
    const cells = [title];
    for (const [name, recipe] of cases) {
      cells.push((await measure(name, { recipe, ...options })).snr_db);
    }
    return cells;
  };
  const rows = [await row('fast', {})];
  for (const [count, method] of METHODS.entries()) {
    // These models have nothing for the others.
    if (count < METHODS.indexOf('equalization') || method === 'attention') continue;
    rows.push(await row(`+ ${method}`, { effort: 'best', without: METHODS.slice(count + 1) }));
  }
  const header = ['Methods', ...cases.map(([name, recipe]) => `${name} ${recipe.split('_')[1]}`)];
  printTable('Each method on top of those before: output SNR in dB', header, rows);
}

const tables = { int8: int8Table, int4: int4Table, goal: goalTable, methods: methodsTable };
try {
  const kinds = [...Object.keys(tables), 'zoo', 'micro'];
  for (const name of narrowed(Object.keys(tables), kinds)) await tables[name]();
  if (words.includes('zoo')) await zooTable(narrowed(ZOO, ZOO), folder);
  if (words.includes('micro')) await microTable(folder);
} finally {
  rmSync(folder, { recursive: true });
}
