// A generated language model of 4.5 GB, fitted to 4 windows of text, with time and peak memory.
// Arguments: how many layers, and their width. It needs 10 GB of scratch disk.
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildModel } from 'bitpress';
import { describeDecoder } from '../support/decoder-graph.mjs';
import { judge } from '../support/judge.mjs';
import { prose, START_ID, STOP_ID, tokenizerJson } from '../support/texts.mjs';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

const FLAGS = '--recipe dynamic_wi4b32_afp32 --effort best --max-samples 4 --allow-degraded';
const [layers = 17, width = 2048] = process.argv.slice(2).map(Number);
const design = {
  ...{ layers, width, hidden: 4 * width, heads: width / 64, kvHeads: Math.ceil(width / 256) },
  ...{ vocabulary: 49_152, context: 256, prefill: [64] },
  ...{ tied: true, spelledOutNorms: false, separateEmbedder: false },
};

function distributionOf({ name, shape }) {
  if (name === 'embedding') return { mean: 0, deviation: 1 };
  if (name === 'final_norm') return { mean: 0, deviation: 4 / Math.sqrt(width) };
  if (shape.length === 1) return { mean: 0.8, deviation: 0.2 };
  return { mean: 0, deviation: 1 / Math.sqrt(shape[1]) };
}

async function writeContainer(folder, output) {
  const { description, weights } = describeDecoder(design);
  // Each stand-in differs, so that the builder does not merge them.
  const standIns = weights.map((_, at) => new Uint8Array(Uint32Array.of(at).buffer));
  const buffers = [new Uint8Array(), ...standIns];
  const model = join(folder, 'model.tflite');
  await judge('huge_decoder.write', {
    graph: await buildModel({ ...description, buffers }, { check: false }),
    weights: weights.map((weight) => ({ ...weight, ...distributionOf(weight) })),
    path: model,
  });
  const tokens = { tokenizer: tokenizerJson(design), startId: START_ID, stopId: STOP_ID };
  await judge('language.pack', { model, context: design.context, ...tokens, output });
  rmSync(model);
}

await inScratchFolder(async (folder) => {
  const [model, text, result] = ['model.litertlm', 'text.txt', 'result.litertlm'].map((name) =>
    join(folder, name),
  );
  await writeContainer(folder, model);
  writeFileSync(text, prose(5000));
  const { seconds, cpuSeconds, megabytes, printed } = await measureCommand(
    ...['quantize', model, '-o', result, '--calibration', text, '--json', ...FLAGS.split(' ')],
  );
  const [{ softmaxKl }] = JSON.parse(printed).report.verdict.outputs;
  const written = await judge('language.run', { file: result, prompt: prose(8), count: 4 });
  printTable(
    `${FLAGS} on ${(statSync(model).size / 1e9).toFixed(2)} GB`,
    ['Seconds', 'CPU seconds', 'Peak memory MB', 'Result MB', 'KL', 'LiteRT-LM writes'],
    [
      [
        seconds,
        cpuSeconds,
        megabytes,
        statSync(result).size / 1e6,
        softmaxKl,
        JSON.stringify(written),
      ],
    ],
  );
});
