// Static int8 at the best effort on the zoo's gated networks and transformers.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { corpus } from '../../support/corpus.mjs';
import { judge } from '../../support/judge.mjs';
import { measureCommand } from './command.mjs';
import { printTable } from './measure.mjs';

const IMAGE_MODELS = ['mobilenet_v3', 'efficientnet_b0', 'deit_tiny'];
export const ZOO = [...IMAGE_MODELS, 'minilm', 'distilbert'];
const MICRO_IMAGES = 50;

function zooFile(name, file = '') {
  if (!process.env.BITPRESS_ZOO) throw new Error('Set BITPRESS_ZOO to the folder of its models.');
  return join(process.env.BITPRESS_ZOO, name, file);
}

async function quantize(name, output, ...flags) {
  const { cpuSeconds } = await measureCommand(
    ...['quantize', zooFile(name, 'model.tflite'), '-o', output, '--report', `${output}.json`],
    ...['--calibration', zooFile(name, 'calibration.npz'), '--recipe', 'static_wi8_ai8'],
    ...['--allow-degraded', '--no-runtime-check', '--jobs', 1, ...flags],
  );
  return { cpuSeconds, report: JSON.parse(readFileSync(`${output}.json`, 'utf8')) };
}

async function zooRow(name, folder) {
  const [best, plain] = ['best', 'plain'].map((form) => join(folder, `${name}-${form}.tflite`));
  const target = IMAGE_MODELS.includes(name) ? ['--integer-only'] : [];
  const { cpuSeconds, report } = await quantize(name, best, '--effort', 'best', ...target);
  // A model's speed does not depend on its ranges.
  await quantize(name, plain, '--max-samples', 8);
  const scorer = [join(corpus, '../zoo/score.py'), zooFile(name), best];
  const { top1, top1_float, cosine, snr_db, speedup } = JSON.parse(
    execFileSync(process.env.BITPRESS_PYTHON, scorer, { stdio: 'pipe' }),
  );
  const samples = zooFile(name, 'calibration.npz');
  return [
    name,
    top1 ? `top-1 ${top1} of ${top1_float}` : `cosine ${cosine}`,
    snr_db,
    Object.entries(report.precisions)
      .map(([kind, count]) => `${count} ${kind}`)
      .join(', '),
    speedup,
    await judge('zoo.speed_ratio', { first: plain, second: best, samples }),
    report.verdict.status,
    cpuSeconds,
  ];
}

export async function zooTable(names, folder) {
  const rows = [];
  for (const name of names) rows.push(await zooRow(name, folder));
  const speeds = ['Speed over float', 'Over plain int8'];
  const header = ['Model', 'Quality', 'SNR', 'Ops', ...speeds, 'Verdict', 'CPU seconds'];
  printTable('Full int8 on the zoo, the image models with --integer-only', header, rows);
}

export async function microTable(folder) {
  const [name] = IMAGE_MODELS;
  const path = join(folder, 'micro.tflite');
  const { cpuSeconds } = await quantize(name, path, '--effort', 'best', '--target', 'micro');
  const samples = zooFile(name, 'evaluation.npz');
  const found = await judge('zoo.micro_agreement', { path, samples, count: MICRO_IMAGES });
  printTable(
    `${name} on TFLite Micro, ${MICRO_IMAGES} images`,
    ["Against LiteRT's", 'Same answers', 'Same outputs', 'SNR', 'CPU seconds'],
    Object.entries(found).map(([kernels, figures]) => [kernels, ...figures, cpuSeconds]),
  );
}
