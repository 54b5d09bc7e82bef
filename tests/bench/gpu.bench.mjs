// The default recipe with `--target gpu` on the zoo's image models, or on those that are named.
import { statSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { checkTarget, quantize } from 'bitpress';
import { corpus } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';
import { inScratchFolder } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

const IMAGE_MODELS = ['resnet18', 'mobilenet_v3', 'efficientnet_b0', 'deit_tiny'];

async function placeOf(model) {
  if (await judge('gpu.takes_whole', { model })) return 'whole';
  return `in part (${(await checkTarget(model, 'gpu')).slowOps.length} ops named)`;
}

async function row(name, output) {
  if (!process.env.BITPRESS_ZOO) throw new Error('Set BITPRESS_ZOO to the folder of its models.');
  const folder = join(process.env.BITPRESS_ZOO, name);
  const [model, calibration] = [join(folder, 'model.tflite'), join(folder, 'calibration.npz')];
  const { report } = await quantize(model, { target: 'gpu', calibration, output });
  const scorer = [join(corpus, '../zoo/score.py'), folder, output];
  const figures = JSON.parse(execFileSync(process.env.BITPRESS_PYTHON, scorer, { stdio: 'pipe' }));
  return [
    name,
    report.auto.candidates.find(({ chosen }) => chosen).name,
    statSync(model).size / statSync(output).size,
    `${figures.top1} of ${figures.top1_float}`,
    await placeOf(model),
    await placeOf(output),
  ];
}

const rows = [];
for (const name of process.argv.length > 2 ? process.argv.slice(2) : IMAGE_MODELS)
  rows.push(await inScratchFolder((folder) => row(name, join(folder, 'result.tflite'))));
const header = [
  'Model',
  'Choice',
  'Times smaller',
  'Top-1',
  'Float on the GPU',
  'Result on the GPU',
];
printTable('The default recipe for the GPU', header, rows);
