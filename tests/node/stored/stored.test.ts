// What each release wrote opens whole. `write.mjs` says how the files were made.
import { readFileSync } from 'node:fs';
import { buildModel, describeModel, quantize, readSamples, validate } from 'bitpress';
import { decompress, inspectCompression, toModelExplorer, type Report } from 'bitpress';
import { loadStatistics, mergeStatistics, parseRecipe } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { judgedSnrDb } from '../accuracy/networks.ts';

async function filesOf(release: string) {
  const file = (name: string) =>
    new Uint8Array(readFileSync(new URL(`${release}/${name}`, import.meta.url)));
  const json = (name: string) => JSON.parse(new TextDecoder().decode(file(name)));
  const [model, calibration] = [file('float.tflite'), file('samples.npy')];
  const samples = (await readSamples(model, calibration, { count: 32 })).map(
    ({ inputs }) => inputs,
  );
  return { release, file, json, model, calibration, samples };
}

const RELEASES = await Promise.all(['98655d1', '0b7e9d8'].map(filesOf));
const AS_THEN = { holdout: 0, allowDegraded: true, runtimeCheck: false };

/** Each place that holds a value, with its type, as in ".layers[].bytes: number". */
function fieldsOf(value: unknown, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${path}[]`));
  if (typeof value !== 'object' || value === null) return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, `${path}.${key}`));
}

describe.for(RELEASES)('statistics and recipes of $release', ({ file, json, model, samples }) => {
  test.each([
    ['', 'histogram_bins'],
    ['GPTQ-', 'hessian'],
    ['OSCAR-', 'mu2'],
  ])('%sstatistics.json passes through the engine with its %s', async (prefix, field) => {
    const [statistics, recipe] = [`${prefix}statistics.json`, `${prefix}recipe.json`];
    expect(json(statistics).model_qsvs.features).toHaveProperty(field);
    expect(await loadStatistics(file(statistics))).toEqual(json(statistics));
    expect(await mergeStatistics([file(statistics)])).toEqual(json(statistics));
    expect(await parseRecipe(file(recipe))).toEqual(json(recipe));
  });

  test('a pinned range, percentiles and headroom give the same scales and codes', async () => {
    const options = { recipe: file('recipe.json'), statistics: file('statistics.json') };
    const now = await describeModel((await quantize(model, { ...AS_THEN, ...options })).model);
    const then = await describeModel(file('int8.tflite'));
    expect(now.subgraphs).toEqual(then.subgraphs);
  });

  test.each(['GPTQ', 'OSCAR'])('saved moments serve %s as well as they did', async (name) => {
    const { model: now } = await quantize(model, {
      ...AS_THEN,
      recipe: file(`${name}-recipe.json`),
      statistics: file(`${name}-statistics.json`),
    });
    const [then] = await judgedSnrDb(model, file(`${name}.tflite`), samples);
    expect((await judgedSnrDb(model, now, samples))[0]).toBeGreaterThan(then - 0.1);
  });
});

test("every field of the default job's report is in today's too, with its type", async () => {
  const { json, model, calibration } = RELEASES[1];
  const now = new Set(fieldsOf((await quantize(model, { calibration })).report));
  expect(fieldsOf(json('auto-report.json')).filter((field) => !now.has(field))).toEqual([]);
});

describe.for(RELEASES)('reports of $release', ({ json, model, calibration }) => {
  test("a search's recipe gives each layer the same form again", async () => {
    const then: Report = json('mixed-report.json');
    const formsOf = ({ layers }: Report) =>
      layers.map(({ name, precision, weights }) => [name, precision, weights?.type]);
    const recipe = JSON.stringify(then.recipe);
    const { report } = await quantize(model, { ...AS_THEN, calibration, recipe });
    expect(new Set(then.layers.map(({ precision }) => precision)).size).toBeGreaterThan(1);
    expect(formsOf(report)).toEqual(formsOf(then));
  });

  test("every field is in today's report too, with its type", async () => {
    const options = { calibration, recipe: 'static_wi8_ai8', effort: 'best' } as const;
    const { report } = await quantize(model, { ...AS_THEN, ...options });
    const now = new Set(fieldsOf(report));
    expect(fieldsOf(json('equalized-report.json')).filter((field) => !now.has(field))).toEqual([]);
  });

  test('validation figures give the same overlay', () => {
    const overlay = toModelExplorer(json('equalized-validation.json'), 'ownSnrDb');
    expect(overlay).toEqual(json('equalized-overlay.json'));
  });
});

describe.for(RELEASES)('models of $release', ({ file, json, model, calibration, samples }) => {
  test('a description builds the file that it described, and the reverse', async () => {
    const description = json('equalized-description.json');
    const built = await buildModel(description);
    const run = (own: Uint8Array) => judge('litert.run', { model: own, samples });
    expect(await run(built)).toEqual(await run(file('equalized.tflite')));
    expect(await describeModel(built)).toEqual(description);
    expect(await describeModel(file('equalized.tflite'))).toEqual(description);
  });

  test("an equalized model's gains are read, so its tensors compare as they did", async () => {
    const then = json('equalized-validation.json');
    expect(json('equalized-report.json').search.methods).toContain('equalization');
    const { tensors } = await validate(model, file('equalized.tflite'), calibration);
    expect(tensors.map(({ name, snrDb }) => [name, snrDb])).toEqual(
      then.tensors.map(({ name, snrDb }: any) => [name, expect.closeTo(snrDb, 1)]),
    );
  });

  test.each(['decode', 'metadata'])('tables of the %s form list and expand alike', async (form) => {
    const [small, tables] = [file(`${form}.tflite`), json(`${form}-tables.json`)];
    expect(tables.tensors.length).toBeGreaterThan(0);
    expect(await inspectCompression(small)).toMatchObject(tables);
    expect((await decompress(small)).model).toEqual(file(`${form}-expanded.tflite`));
  });
});
