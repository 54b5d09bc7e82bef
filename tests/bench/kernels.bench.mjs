// In Chromium: large matrix products beside a bare multiply-add loop, and integer inference beside
// float. Arguments: the number of rounds, then the models.
import { readFileSync } from 'node:fs';
import { buildModel, quantize } from 'bitpress';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { withBrowser } from './support/browser.mjs';
import { CNN_NAMES, loadEntry } from './support/entries.mjs';
import { geometricMean, interleave, printTable } from './support/measure.mjs';

const PRODUCTS = [
  [512, 512],
  [1024, 1024],
  [256, 2048],
];
const RECIPES = { int8: 'static_wi8_ai8', '16x8': 'static_wi8_ai16', dynamic: 'dynamic_wi8_afp32' };
const RUNS = 4;
const [rounds = '15', ...chosen] = process.argv.slice(2);

function productModel([rows, depth]) {
  const tensors = [
    { shape: [rows, depth] },
    randomArray([depth, depth], seededRandom(1)),
    { shape: [rows, depth] },
  ];
  const operators = [{ op: 'FULLY_CONNECTED', inputs: [0, 1], outputs: [2] }];
  return buildModel({ subgraphs: [{ tensors, operators, inputs: [0], outputs: [2] }] });
}

async function compareProduct([rows, depth], { call, share }) {
  const url = share(await productModel([rows, depth]));
  const { ours, bare } = await interleave(
    {
      ours: () => call('productRate', url, [rows, depth], RUNS),
      bare: () => call('bareRate', 2 * rows * depth * depth, RUNS),
    },
    Number(rounds),
  );
  return [`${rows} x ${depth} x ${depth}`, ours, bare, ours / bare];
}

async function compareIntegers(name, { call, share }) {
  const entry = await loadEntry(name);
  await call('open', share(entry.float32), share(readFileSync(entry.calibration)));
  const runs = Math.max(RUNS, Math.round(50 / (await call('inference', RUNS))));
  const contenders = { float: () => call('inference', runs) };
  for (const [form, recipe] of Object.entries(RECIPES)) {
    const data = { calibration: entry.calibration, maxSamples: 16, validationSamples: 1 };
    const { model } = await quantize(entry.float32, { recipe, ...data, allowDegraded: true });
    const url = share(model);
    contenders[form] = () => call('inference', runs, url);
  }
  const { float, ...integers } = await interleave(contenders, Number(rounds));
  return [name, float, ...Object.values(integers).map((ms) => ms / float)];
}

await withBrowser('tests/bench/support/inference-page.mjs', async (browser) => {
  const where = `${browser.version}, ${await browser.call('build')} build`;
  const products = [];
  for (const shape of PRODUCTS) products.push(await compareProduct(shape, browser));
  printTable(`GFLOP/s, ${where}`, ['Product', 'Ours', 'Bare loop', 'Ours / bare'], products);

  const rows = [];
  for (const name of chosen.length > 0 ? chosen : CNN_NAMES)
    rows.push(await compareIntegers(name, browser));
  const forms = Object.keys(RECIPES);
  const means = forms.map((_, index) => geometricMean(rows.map((row) => row[index + 2])));
  printTable(
    `Inference, ${where}`,
    ['Model', 'Float, ms', ...forms.map((form) => `${form} / float`)],
    [...rows, ['Geometric mean', '', ...means]],
  );
});
