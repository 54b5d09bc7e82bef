// The time table beside the real runtimes: how much faster each form should run than float, and how
// much faster it does. `layers` takes the chains that the table was fitted to. Otherwise the
// arguments name models of the corpus or the zoo, to which it was not.
import { quantize } from 'bitpress';
import { judge } from '../support/judge.mjs';
import { loadEntry, zooNames } from './support/entries.mjs';
import { chainOf, LAYERS } from './support/layers.mjs';
import { median, printTable } from './support/measure.mjs';

const RECIPES = ['auto', 'static_wi8_ai8', 'dynamic_wi8_afp32', 'dynamic_wi4b32_afp32'];
const MODELS = ['resnet8', 'mnist_cnn', 'vww', 'kws', 'face_short', 'hand_full'];
const ZOO = ['resnet18', 'mobilenet_v3', 'efficientnet_b0', 'deit_tiny', 'minilm', 'yolov8n'];

async function rowsOf(name, model, calibration) {
  const rows = [];
  for (const recipe of RECIPES) {
    const options = { recipe, calibration, maxSamples: 2, io: 'float32', allowDegraded: true };
    const result = await quantize(model, options).catch((error) => {
      if (error.kind !== 'unchanged') throw error;
    });
    if (!result) continue;
    const { expectedSpeed, runtime } = result.report;
    const [before, after] = await judge('litert.fastest_ms', {
      models: [model, result.model],
      rounds: 5,
    });
    const onWeb = [expectedSpeed.webAssembly, runtime.speed ?? NaN];
    rows.push([name, recipe, expectedSpeed.native, before / after, ...onWeb]);
  }
  return rows;
}

const names = process.argv.slice(2);
const rows = [];
if (names[0] === 'layers') {
  for (const layer of LAYERS) {
    const { model, samples } = await chainOf(layer);
    rows.push(...(await rowsOf(layer.join(' '), model, samples)));
  }
} else {
  for (const name of names.length > 0 ? names : [...MODELS, ...zooNames(ZOO)]) {
    const { float32, calibration } = await loadEntry(name);
    rows.push(...(await rowsOf(name, float32, calibration)));
  }
}
const typicalFactor = (column) =>
  median(
    rows
      .map((row) => Math.max(row[column] / row[column + 1], row[column + 1] / row[column]))
      .filter(Number.isFinite),
  );
printTable(
  'Times as fast as float, on one thread',
  ['Model', 'Recipe', 'Natively, expected', 'Measured', 'LiteRT.js, expected', 'Measured'],
  [...rows, ['Median factor between them', '', '', typicalFactor(2), '', typicalFactor(4)]],
);
