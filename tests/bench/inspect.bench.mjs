// CPU time of `inspect`, beside unpacking the same file with the official Python schema.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildModel, inspect } from 'bitpress';
import { npmModels } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';
import { interleave, printTable } from './support/measure.mjs';

const ROUNDS = 3;

async function writeChain(output, length) {
  const tensors = Array.from({ length }, (_, index) => ({ name: `layer_${index}`, shape: [1, 8] }));
  const operators = tensors
    .slice(1)
    .map((_, index) => ({ op: 'ADD', inputs: [index, index], outputs: [index + 1] }));
  await buildModel(
    { subgraphs: [{ tensors, operators, inputs: [0], outputs: [length - 1] }] },
    { output },
  );
  return output;
}

async function inspectSeconds(model) {
  const start = process.cpuUsage();
  await inspect(model);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

const folder = mkdtempSync(join(tmpdir(), 'bitpress-bench-'));
const models = {
  pose_landmark_heavy: join(npmModels, '@mediapipe/pose/pose_landmark_heavy.tflite'),
  '20,000 tensors': await writeChain(join(folder, 'chain.tflite'), 20_000),
};
const rows = [];
for (const [name, model] of Object.entries(models)) {
  const { ours, python } = await interleave(
    { ours: () => inspectSeconds(model), python: () => judge('schema.unpack_seconds', { model }) },
    ROUNDS,
  );
  rows.push([
    name,
    (ours * 1000).toFixed(0),
    (python * 1000).toFixed(0),
    (ours / python).toFixed(2),
  ]);
}
rmSync(folder, { recursive: true });
printTable(
  'Inspecting a model',
  ['Model', 'Bitpress, CPU ms', 'Python schema, CPU ms', 'Ratio'],
  rows,
);
