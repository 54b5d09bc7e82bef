// Weight recipes on a 403 MB model, file to file and as whole processes, beside AI Edge Quantizer.
// Arguments: the number of rounds, then the names of the cases to run.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { judge } from '../support/judge.mjs';
import { median, printTable } from './support/measure.mjs';

const MIN_MAX = 'min_max_uniform_quantize';
const CASES = {
  int8: [8, 'CHANNELWISE', MIN_MAX],
  int4: [4, 'CHANNELWISE', MIN_MAX],
  blocks: [4, 'BLOCKWISE_32', MIN_MAX],
  octav: [4, 'CHANNELWISE', 'OCTAV'],
  hadamard: [4, 'CHANNELWISE', 'HADAMARD_ROTATION'],
};
const PEER_SCRIPT = `
import sys, time
from ai_edge_quantizer import quantizer
start = time.perf_counter()
quantizer.Quantizer(sys.argv[1], sys.argv[2]).quantize(
    serialize_to_path=sys.argv[3], enable_progress_bar=False, enable_progress_report=False)
print(time.perf_counter() - start)
`;

const [rounds = '3', ...chosen] = process.argv.slice(2);
const python = process.env.BITPRESS_PYTHON;
const cli = fileURLToPath(new URL('../../wasm/dist/cli.js', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'bitpress-weights-'));
const [model, recipe, output] = ['model.tflite', 'recipe.json', 'out.tflite'].map((name) =>
  join(folder, name),
);

function writeRecipe([num_bits, granularity, algorithm_key]) {
  const op_config = {
    weight_tensor_config: { num_bits, granularity },
    compute_precision: 'INTEGER',
  };
  writeFileSync(
    recipe,
    JSON.stringify([{ regex: '.*', operation: '*', algorithm_key, op_config }]),
  );
}

function measure(...command) {
  rmSync(output, { force: true });
  return judge('processes.measure', { command });
}

const middle = (runs, key) => median(runs.map((run) => Number(run[key])));

async function compare(name) {
  writeRecipe(CASES[name]);
  const [ours, peer] = [[], []];
  for (let round = 0; round < Number(rounds); round++) {
    ours.push(
      await measure(process.execPath, cli, 'quantize', model, '-o', output, '--recipe', recipe),
    );
    peer.push(await measure(python, '-c', PEER_SCRIPT, model, recipe, output));
  }
  const sides = (key) => [
    middle(ours, key),
    middle(peer, key),
    middle(peer, key) / middle(ours, key),
  ];
  return [
    name,
    ...sides('seconds'),
    middle(peer, 'printed'),
    sides('cpuSeconds')[2],
    ...sides('megabytes'),
  ];
}

try {
  const cwd = fileURLToPath(new URL('..', import.meta.url));
  execFileSync(python, ['-m', 'judges.dense_model', model, '6', '4096'], { cwd });
  const rows = [];
  for (const name of chosen.length ? chosen : Object.keys(CASES)) rows.push(await compare(name));
  const header = 'Weights,s,AEQ s,AEQ / ours,AEQ s after imports,CPU ratio,MB,AEQ MB,AEQ / ours';
  printTable('Six 4096 x 4096 layers, file to file', header.split(','), rows);
} finally {
  rmSync(folder, { recursive: true });
}
