// The corpus of real models and its scorer. Only tests/corpus and tests/bench may use it.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const corpus = process.env.BITPRESS_CORPUS;
if (!corpus) throw new Error('This needs the corpus: set BITPRESS_CORPUS to its folder.');

/** The `node_modules` folder that holds the `@mediapipe` packages. */
export const npmModels = process.env.NODE_MODULES;

/** The `.tflite` files under a folder, as sorted paths within it. */
export const modelNames = (folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.tflite'))
    .sort();

/** `{ name, path }` of every model of the corpus and of the MediaPipe packages. */
export const everyModel = () =>
  [join(corpus, 'models'), join(npmModels, '@mediapipe')].flatMap((folder) =>
    modelNames(folder).map((name) => ({ name, path: join(folder, name) })),
  );

export const entryNames = Object.keys(
  JSON.parse(readFileSync(join(corpus, 'models.json'), 'utf8')),
);

/** Static int8 output SNR in dB of the better of AEQ and TensorFlow, from the corpus README. */
export const betterPeerSnrDb = Object.fromEntries(
  readFileSync(join(corpus, 'README.md'), 'utf8')
    .split('\n')
    .map((line) => line.split('|').map((cell) => cell.trim()))
    .filter(([, name]) => entryNames.includes(name))
    .map(([, name, aeq, tensorflow]) => [name, Math.max(Number(aeq), Number(tensorflow))]),
);

const exports = fileURLToPath(new URL('../../build/corpus', import.meta.url));

async function runScorer(...args) {
  const scorer = join(corpus, 'score.py');
  return (await promisify(execFile)(process.env.BITPRESS_PYTHON, [scorer, ...args])).stdout;
}

/** The paths of an entry's model, as shipped, and of its calibration samples. */
export async function exportEntry(name) {
  const folder = join(exports, name);
  if (!existsSync(folder)) {
    mkdirSync(exports, { recursive: true });
    const partial = mkdtempSync(`${folder}-`);
    await runScorer('export', name, partial);
    // Another test process may have got there first.
    if (!existsSync(folder)) renameSync(partial, folder);
  }
  return { model: join(folder, 'model.tflite'), calibration: join(folder, 'calibration.npy') };
}

/** `{ snr_db, snr_db_per_output, bytes, top1_float?, top1? }` on the evaluation split. */
export async function score(name, file) {
  return JSON.parse(await runScorer('score', name, file));
}
