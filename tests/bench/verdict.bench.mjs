// How often the verdict is right: `[NAME...]`. Results from good to ruined are judged on seeded draws
// from the evaluation data, and the truth is their loss on all of it, on the official runtime.
import { join } from 'node:path';
import { quantize, readSamples, validate } from 'bitpress';
import { seededRandom } from '../support/arrays.mjs';
import { corpus, exportEntry } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';
import { inScratchFolder } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

const DRAWS = 20;
const COUNTS = [32, 100];

/** Published models. `views` multiplies a small evaluation set, so that draws from it differ. */
const MODELS = [
  { name: 'resnet8', task: 'classes', data: 'cifar10.npz' },
  { name: 'gesture-history', task: 'classes' },
  { name: 'float-token-ids', task: 'classes' },
  { name: 'fomo-background', task: 'mask', views: 10 },
  { name: 'topk-detector', task: 'detections', views: 10 },
  { name: 'topk-recommender', task: 'set' },
  { name: 'embedding-as-classes', task: 'embedding', views: 3 },
];

const RESULTS = [
  { recipe: 'weight_only_wi8_afp32' },
  { recipe: 'static_wi8_ai8' },
  { recipe: 'weight_only_wi4_afp32' },
  { recipe: 'static_wi4_ai8' },
  { recipe: 'dynamic_wi2c_afp32' },
];

const BANDS = ['Within half of every limit', 'Between', 'Twice past a limit, or more'];
const bandOf = (times) => BANDS[times <= 0.5 ? 0 : times < 2 ? 1 : 2];

async function filesOf({ name, data }) {
  if (data) return { ...(await exportEntry(name)), evaluation: join(corpus, 'data', data) };
  const [model, calibration, evaluation] = [
    'model.tflite',
    'calibration.npz',
    'evaluation.npz',
  ].map((file) => join(corpus, '../cases', name, file));
  return { model, calibration, evaluation };
}

function draw(samples, count, random) {
  const keyed = samples.map(({ inputs }) => ({ inputs, key: random() }));
  return keyed
    .sort((a, b) => a.key - b.key)
    .slice(0, count)
    .map(({ inputs }) => inputs);
}

async function* judgedResults(entry, folder) {
  const { model, calibration, evaluation } = await filesOf(entry);
  const pool = join(folder, `${entry.name}.npy`);
  await judge('task_loss.write_pool', {
    source: evaluation,
    target: pool,
    views: entry.views ?? 1,
  });
  const samples = await readSamples(model, pool);
  const random = seededRandom(1);
  for (const options of RESULTS) {
    const forced = { calibration, allowDegraded: true, runtimeCheck: false, io: 'float32' };
    const { model: result } = await quantize(model, { ...options, ...forced });
    const truth = { model, result, pool, task: entry.task, zoo: join(corpus, '../zoo') };
    const times = await judge('task_loss.times_the_limit', truth);
    const statuses = COUNTS.map(() => []);
    for (let round = 0; round < DRAWS; round++) {
      for (const [at, count] of COUNTS.entries()) {
        const drawn = draw(samples, count, random);
        statuses[at].push(
          (await validate(model, result, drawn, { outputsOnly: true })).verdict.status,
        );
      }
    }
    yield { ...entry, recipe: options.recipe, times, statuses };
  }
}

function sharesOf(results) {
  return COUNTS.flatMap((_, at) => {
    const all = results.flatMap(({ statuses }) => statuses[at]);
    return ['pass', 'fail'].map(
      (status) => (100 * all.filter((own) => own === status).length) / all.length,
    );
  });
}

const names = process.argv.slice(2);
const results = [];
await inScratchFolder(async (folder) => {
  for (const entry of MODELS.filter(({ name }) => names.length === 0 || names.includes(name))) {
    for await (const result of judgedResults(entry, folder)) results.push(result);
  }
});
const shares = COUNTS.flatMap((count) => [`Pass on ${count}, %`, `Fail on ${count}, %`]);
printTable(
  'Each result',
  ['Model', 'Task', 'Recipe', 'Times its limit', ...shares],
  results.map((own) => [own.name, own.task, own.recipe, own.times, ...sharesOf([own])]),
);
printTable(
  'The verdict',
  ['Truth', 'Results', ...shares],
  BANDS.map((band) => {
    const own = results.filter(({ times }) => bandOf(times) === band);
    return [band, own.length, ...sharesOf(own)];
  }),
);
