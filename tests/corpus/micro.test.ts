import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  checkTarget,
  compress,
  decompress,
  exportFirmware,
  quantize,
  readSamples,
  run,
} from 'bitpress';
import { expect, test } from 'vitest';
import { snrDb } from '../support/arrays.mjs';
import { corpus, entryNames, exportEntry, modelNames, score } from '../support/corpus.mjs';
import { folderWith } from '../support/data.js';
import { judge } from '../support/judge.mjs';

/** A trained model with its calibration data, or with random data where the corpus has none. */
async function trained(file: string) {
  const name = file.replace('.tflite', '');
  return entryNames.includes(name)
    ? exportEntry(name)
    : { model: join(corpus, 'models/trained', file), calibration: { random: 32 } };
}

async function arenaRatio(model: Uint8Array) {
  const { arena } = await exportFirmware(model);
  return arena.bytes / (await judge('micro_probe.arena_need', { model, guess: arena.bytes }));
}

async function agreesWithLiteRt(model: Uint8Array) {
  const samples = (await readSamples(model, { random: 1 })).map(({ inputs }) => inputs);
  const [[expected]] = await judge('litert.run', { model, samples });
  const [[actual]] = await judge('micro.run', { model, samples });
  return snrDb(expected.data, actual.data) > 40;
}

test.each(
  modelNames(join(corpus, 'models/trained')).flatMap((file) => [
    [file, 'static_wi8_ai8'],
    [file, 'static_wi8_ai16'],
  ]),
)(
  '%s in %s runs in TFLite Micro as in our interpreter, within its estimated arena',
  async (file, recipe) => {
    const { model: path, calibration } = await trained(file);
    const { model, report } = await quantize(path, {
      recipe,
      calibration,
      target: 'micro',
      allowDegraded: true,
    });
    expect(report.precisions[recipe.endsWith('16') ? 'int16' : 'int8']).toBeGreaterThan(0);

    const samples = (await readSamples(path, calibration, { count: 4 })).map(
      ({ inputs }) => inputs,
    );
    const theirs = (await judge('micro.run', { model, samples })).flatMap(([output]) => [
      ...output.data,
    ]);
    const ours = [];
    for (const sample of samples) ours.push(...(await run(model, [sample]))[0][0].data);
    expect(snrDb(theirs, ours)).toBeGreaterThan(40);

    const ratio = await arenaRatio(model);
    expect(ratio).toBeGreaterThanOrEqual(1);
    expect(ratio).toBeLessThanOrEqual(1.25);
  },
);

test('resnet8_large with 4-bit tables is under 65% of int8 and loses at most 3 points', async () => {
  const { model: path, calibration } = await exportEntry('resnet8_large');
  const int8 = (await quantize(path, { recipe: 'static_wi8_ai8', calibration, target: 'micro' }))
    .model;
  const { model } = await compress(int8, { bits: 4 });
  expect(model.length / int8.length).toBeLessThan(0.65);

  // The scorer's runtime has no DECODE op, so it gets the twin that TFLite Micro finds equal.
  const twin = (await decompress(model)).model;
  const samples = (await readSamples(path, calibration, { count: 2 })).map(({ inputs }) => inputs);
  expect(await judge('micro.run', { model, samples })).toEqual(
    await judge('micro.run', { model: twin, samples }),
  );
  const scratch = folderWith({ 'twin.tflite': twin });
  const figures = await score('resnet8_large', join(scratch, 'twin.tflite'));
  console.log(
    `resnet8_large, 4 bits: ${model.length} of ${int8.length} bytes, top-1 ${figures.top1} of ${figures.top1_float}`,
  );
  expect(figures.top1_float - figures.top1).toBeLessThanOrEqual(3);
});

test('the check and the arena estimate match TFLite Micro on every model', async () => {
  const counts = { runs: 0, fails: 0, wrong: 0 };
  const mismatches = [];
  const ratios = new Map<string, number>();
  for (const name of modelNames(join(corpus, 'models'))) {
    const model = new Uint8Array(readFileSync(join(corpus, 'models', name)));
    const check = await checkTarget(model, 'micro').catch((error) => ({
      runs: false,
      problems: [error.message],
    }));
    const ends = await judge('micro_probe.runs', { model });
    // TFLite Micro computes on placeholder shapes, which LiteRT may find to be impossible.
    const refusedByLiteRt = (error: unknown) => {
      if (check.problems[0].code === 'dynamic-shape') return false;
      throw error;
    };
    const wrong = ends && !check.runs && !(await agreesWithLiteRt(model).catch(refusedByLiteRt));
    const runs = ends && !wrong;
    counts[wrong ? 'wrong' : runs ? 'runs' : 'fails']++;
    if (check.runs !== runs) mismatches.push({ name, runs, problem: check.problems[0] });
    else if (runs) ratios.set(name, await arenaRatio(model));
  }
  const range = [Math.min(...ratios.values()), Math.max(...ratios.values())].map((ratio) =>
    ratio.toFixed(3),
  );
  console.log(
    `TFLite Micro runs ${counts.runs}, fails on ${counts.fails} and is silently wrong on ${counts.wrong}; arena estimate ${range.join(' to ')} of the need`,
  );
  expect.soft(mismatches).toEqual([]);
  expect([...ratios].filter(([, ratio]) => ratio < 1 || ratio > 1.25)).toEqual([]);
});
