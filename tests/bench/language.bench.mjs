// The zoo's chat model, by the zoo's scorer: `[ROW...]`, of those named below.
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect, timeInference } from 'bitpress';
import { corpus } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { interleave, printTable } from './support/measure.mjs';

const WINDOWS = 64;
const FOUR_BITS = ['--recipe', 'dynamic_wi4b32_afp32'];
const BEST = [...FOUR_BITS, '--effort', 'best'];
const TEXT = ['-c', join(corpus, '../zoo/data/wikitext2-valid.txt')];
const ROWS = {
  best: [...TEXT, ...BEST],
  'no-text': BEST,
  '90MB': [...TEXT, '--max-bytes', 90e6],
  auto: TEXT,
};

const zoo = process.env.BITPRESS_ZOO;
if (!zoo) throw new Error('Set BITPRESS_ZOO to the folder of its models.');
const chat = join(zoo, 'smollm2_chat');
const original = join(chat, 'model.litertlm');

/** The zoo has the same network with a whole window as its input. */
async function floatPassSeconds() {
  const ids = Int32Array.from({ length: 256 }, (_, at) => at);
  const window = [{ type: 'int32', shape: [1, ids.length], data: ids }];
  const { ms } = await timeInference(join(zoo, 'smollm2/model.tflite'), window, { runs: 2 });
  return (WINDOWS * ms) / 1000;
}

async function score(container, bare) {
  const { sections } = (await inspect(container)).container;
  const { offset, bytes } = sections.find(({ dataType }) => dataType === 'TFLiteModel');
  writeFileSync(bare, readFileSync(container).subarray(offset, offset + bytes));
  const scorer = [join(corpus, '../zoo/score.py'), chat, bare];
  return JSON.parse(execFileSync(process.env.BITPRESS_PYTHON, scorer, { stdio: 'pipe' }));
}

await inScratchFolder(async (folder) => {
  const [rounded, output] = [join(folder, 'rounded.litertlm'), join(folder, 'result.litertlm')];
  await measureCommand('quantize', original, '-o', rounded, ...FOUR_BITS);
  const passSeconds = await floatPassSeconds();
  const speedOf = (path) => () => judge('language.decode_speed', { path, count: 64 });
  const rows = [];
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ROWS)) {
    const run = await measureCommand('quantize', original, '-o', output, ...ROWS[name]);
    const { kl, perplexity } = await score(output, join(folder, 'result.tflite'));
    const speeds = await interleave({ ours: speedOf(output), rounded: speedOf(rounded) }, 3, 0);
    const question = 'What is the capital of France?';
    console.log(name, await judge('language.answer', { path: output, question, count: 32 }));
    rows.push([
      ...[name, String(statSync(output).size), kl, perplexity, speeds.ours / speeds.rounded],
      ...[run.megabytes, run.seconds, run.cpuSeconds, run.seconds / passSeconds],
    ]);
  }
  const costs = ['Peak MB', 'Seconds', 'CPU seconds', 'Float passes'];
  printTable('smollm2_chat', ['Row', 'Bytes', 'KL', 'Perplexity', 'Decoding', ...costs], rows);
});
