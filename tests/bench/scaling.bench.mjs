// Static quantization as a whole process, with ten times the samples and ten times the ops.
// Arguments: which tables to make, of Samples, Images and Ops.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildModel, toNpy } from 'bitpress';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { exportEntry } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

const WIDTH = 16;
const chosen = process.argv.slice(2);

/** FULLY_CONNECTED and ADD in turn, as residual blocks so that the signal survives the depth. */
function chain(ops) {
  const random = seededRandom(1);
  const tensors = [{ name: 'input', shape: [1, WIDTH] }];
  const operators = [];
  for (let block = 0; block < ops / 2; block++) {
    const input = tensors.length - 1;
    tensors.push(
      { name: `weight${block}`, ...randomArray([WIDTH, WIDTH], random, -1e-3, 1e-3) },
      { name: `dense${block}`, shape: [1, WIDTH] },
      { name: `sum${block}`, shape: [1, WIDTH] },
    );
    operators.push(
      { op: 'FULLY_CONNECTED', inputs: [input, input + 1, null], outputs: [input + 2] },
      { op: 'ADD', inputs: [input, input + 2], outputs: [input + 3] },
    );
  }
  return buildModel({
    subgraphs: [{ tensors, operators, inputs: [0], outputs: [tensors.length - 1] }],
  });
}

async function tenfold(title, sizes, measure) {
  if (chosen.length > 0 && !chosen.some((name) => title.startsWith(name))) return;
  const rows = [];
  let before;
  for (const size of sizes) {
    const run = await measure(size);
    const growth = (key) => (before ? run[key] / before[key] : '');
    rows.push([size, run.cpuSeconds, run.megabytes, growth('cpuSeconds'), growth('megabytes')]);
    before = run;
  }
  printTable(title, ['Count', 'CPU s', 'Peak MB', 'Times the CPU', 'Times the memory'], rows);
}

await inScratchFolder(async (folder) => {
  const [model, output] = ['model.tflite', 'out.tflite'].map((name) => join(folder, name));
  const quantize = (...args) =>
    measureCommand('quantize', ...args, '-o', output, '--jobs', 1, '--allow-degraded');
  const resnet = (await exportEntry('resnet8')).model;

  await tenfold('Samples of resnet8, from one .npy', [100, 1000, 10_000], (count) => {
    const samples = join(folder, 'samples.npy');
    writeFileSync(samples, toNpy(randomArray([count, 32, 32, 3], seededRandom(1), 0, 255)));
    return quantize(resnet, '--calibration', samples);
  });

  await tenfold('Images of 640 x 640 for resnet8, from a folder', [500, 5000], async (count) => {
    await judge('data_files.write_photos', { folder: join(folder, 'photos'), count, side: 640 });
    return quantize(resnet, '--calibration', join(folder, 'photos'), '--image-range', '0..255');
  });

  await tenfold('Ops, with 16 samples', [500, 5000, 50_000], async (ops) => {
    writeFileSync(model, await chain(ops));
    return quantize(model, '--random', 16);
  });
});
