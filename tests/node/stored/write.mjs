// Has a release write what users keep: node write.mjs RELEASE/wasm/dist/node.js FOLDER
// Each folder is from a build of the commit that it is named for. Never write it with a later one.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { randomArray, seededRandom } from '../../support/arrays.mjs';

const [modulePath, folder] = process.argv.slice(2);
const release = await import(pathToFileURL(resolve(modulePath)).href);

// Releases that judge their results must be told to treat the samples as the first one did.
const isJudging = 'checkRuntime' in release;
const asFirst = isJudging ? { holdout: 0, allowDegraded: true, runtimeCheck: false } : {};
const quantize = (options) =>
  release.quantize(model, { recipe: 'static_wi8_ai8', ...asFirst, ...options });

function keep(name, value) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), value instanceof Uint8Array ? value : JSON.stringify(value));
  return value;
}

const random = seededRandom(1);
const constant = (name, shape, factor = () => 1) => ({
  name,
  shape,
  data: randomArray(shape, random).data.map((value, at) => value * factor(at)),
});

/** Channels that differ a hundredfold, which equalization evens out. */
const uneven = (channel) => 10 ** (-2 * ((channel % 4) / 3));
const convolution = { padding: 'VALID', stride_w: 1, stride_h: 1 };

const model = await release.buildModel({
  subgraphs: [
    {
      tensors: [
        { name: 'image', shape: [1, 3, 3, 2] },
        constant('w1', [8, 2, 2, 2], (at) => uneven(at >> 3)),
        constant('b1', [8], (at) => uneven(at) / 4),
        { name: 'uneven', shape: [1, 2, 2, 8] },
        constant('w2', [8, 2, 2, 8], (at) => 1 / uneven(at) / 4),
        constant('b2', [8]),
        { name: 'features', shape: [1, 1, 1, 8] },
        constant('w3', [128, 8]),
        constant('b3', [128]),
        { name: 'values', shape: [1, 128] },
      ],
      operators: [
        {
          op: 'CONV_2D',
          inputs: ['image', 'w1', 'b1'],
          outputs: ['uneven'],
          options: { ...convolution, fused_activation_function: 'RELU' },
        },
        {
          op: 'CONV_2D',
          inputs: ['uneven', 'w2', 'b2'],
          outputs: ['features'],
          options: convolution,
        },
        { op: 'FULLY_CONNECTED', inputs: ['features', 'w3', 'b3'], outputs: ['values'] },
      ],
      inputs: ['image'],
      outputs: ['values'],
    },
  ],
});
keep('float.tflite', model);
const calibration = keep('samples.npy', release.toNpy(randomArray([32, 3, 3, 2], random)));

const [int4] = (await release.builtInRecipes()).dynamic_wi4_afp32;
const fitting = (algorithm_key) => [{ ...int4, operation: 'FULLY_CONNECTED', algorithm_key }];
for (const algorithm of ['GPTQ', 'OSCAR']) {
  const recipe = keep(`${algorithm}-recipe.json`, await release.parseRecipe(fitting(algorithm)));
  const { statistics } = await release.calibrate(model, calibration, { recipe });
  keep(`${algorithm}-statistics.json`, statistics);
  keep(`${algorithm}.tflite`, (await quantize({ recipe, statistics })).model);
}

const measured = await release.calibrate(model, calibration, { histograms: true });
const pinned = await release.setRanges(model, measured.statistics, { image: { min: -2, max: 2 } });
const statistics = keep('statistics.json', pinned);
const [int8Rule] = (await release.builtInRecipes()).static_wi8_ai8;
int8Rule.op_config.activation_tensor_config.algorithm_params = {
  range_method: 'percentile',
  percentile: 99,
  headroom: 1.25,
};
const recipe = keep('recipe.json', await release.parseRecipe([int8Rule]));
keep('int8.tflite', (await quantize({ recipe, statistics })).model);

const mixed = await quantize({ calibration, minSnr: isJudging ? 55 : 30 });
keep('mixed-report.json', mixed.report);

if (isJudging) keep('auto-report.json', (await release.quantize(model, { calibration })).report);

const best = await quantize({ calibration, effort: 'best' });
keep('equalized.tflite', best.model);
keep('equalized-report.json', best.report);
keep('equalized-description.json', await release.describeModel(best.model));
const validation = await release.validate(model, best.model, calibration);
keep('equalized-validation.json', validation);
keep('equalized-overlay.json', release.toModelExplorer(validation, 'ownSnrDb'));

// With a table for each channel, these few weights would not shrink.
int8Rule.op_config.weight_tensor_config.granularity = 'TENSORWISE';
const { model: perTensor } = await quantize({ recipe: [int8Rule], statistics });
for (const form of ['decode', 'metadata']) {
  const { model: small } = await release.compress(perTensor, { bits: 2, form });
  keep(`${form}.tflite`, small);
  keep(`${form}-tables.json`, await release.inspectCompression(small));
  keep(`${form}-expanded.tflite`, (await release.decompress(small)).model);
}
