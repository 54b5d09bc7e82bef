// The default recipe on real models, by their own scorers: `zoo [NAME...]` or `corpus [NAME...]`.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { corpus, entryNames, exportEntry, score } from '../support/corpus.mjs';
import { command, inScratchFolder } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

const ZOO = ['resnet18', 'mobilenet_v3', 'efficientnet_b0', 'deit_tiny', 'minilm', 'distilbert'];

/** One whole run of the command, which may refuse. */
function quantize(model, output, ...flags) {
  const start = performance.now();
  const args = [...command.slice(1), 'quantize', model, '-o', output, '--report', `${output}.json`];
  const { status, stderr } = spawnSync(command[0], [...args, ...flags], { encoding: 'utf8' });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) return { seconds, refusal: stderr.trim() };
  const { auto } = JSON.parse(readFileSync(`${output}.json`, 'utf8'));
  return {
    seconds,
    choice: auto?.candidates.find(({ chosen }) => chosen).name,
    smaller: statSync(model).size / statSync(output).size,
  };
}

function zooRow(name, hasSamples, output) {
  if (!process.env.BITPRESS_ZOO) throw new Error('Set BITPRESS_ZOO to the folder of its models.');
  const folder = join(process.env.BITPRESS_ZOO, name);
  const model = join(folder, 'model.tflite');
  const samples = hasSamples ? ['--calibration', join(folder, 'calibration.npz')] : [];
  const { seconds, refusal, choice, smaller } = quantize(model, output, ...samples);
  const heading = [name, hasSamples ? 'yes' : 'no'];
  if (refusal) return [...heading, refusal];
  const scorer = [join(corpus, '../zoo/score.py'), folder, output];
  const figures = JSON.parse(execFileSync(process.env.BITPRESS_PYTHON, scorer, { stdio: 'pipe' }));
  const { top1, top1_float, cosine, kl, speedup, undelegated } = figures;
  const plain = ['--recipe', 'static_wi8_ai8', '--allow-degraded'];
  const isTimed = hasSamples && ZOO.includes(name);
  return [
    ...heading,
    choice,
    top1 ? `top-1 ${top1} of ${top1_float}` : cosine ? `cosine ${cosine}` : `KL ${kl}`,
    smaller,
    Object.values(undelegated).reduce((sum, count) => sum + count, 0),
    speedup,
    seconds,
    isTimed ? seconds / quantize(model, output, ...samples, ...plain).seconds : '',
  ];
}

async function corpusRow(name, output) {
  const { model, calibration } = await exportEntry(name);
  const { seconds, refusal, choice, smaller } = quantize(model, output, '-c', calibration);
  if (refusal) return [name, refusal];
  const { snr_db_per_output, top1, top1_float } = await score(name, output);
  const accuracy = top1 ? `${top1} of ${top1_float}` : '';
  return [name, choice, accuracy, Math.min(...snr_db_per_output), smaller, seconds];
}

const [set, ...names] = process.argv.slice(2);
await inScratchFolder(async (folder) => {
  const output = join(folder, 'result.tflite');
  if (set !== 'zoo') {
    const rows = [];
    for (const name of names.length > 0 ? names : entryNames)
      rows.push(await corpusRow(name, output));
    const header = ['Entry', 'Choice', 'Top-1', 'Worst output, dB', 'Times smaller', 'Seconds'];
    printTable('The corpus', header, rows);
  }
  if (set === 'zoo' || (!set && process.env.BITPRESS_ZOO)) {
    const header = ['Model', 'Samples', 'Choice', 'Quality', 'Times smaller', 'Undelegated'];
    printTable(
      'The zoo',
      [...header, 'Speed', 'Seconds', 'Over static int8'],
      (names.length > 0 ? names : [...ZOO, 'smollm2']).flatMap((name) =>
        [true, false].map((hasSamples) => zooRow(name, hasSamples, output)),
      ),
    );
  }
});
