// Files on disk for a visit to drop.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unzipSync } from 'fflate';
import sharp from 'sharp';
import { expect } from 'vitest';
import { snrDb } from '../support/arrays.mjs';
import { folderWith } from '../support/data.js';
import { judge } from '../support/judge.mjs';
import { denseModel, denseSamples } from './models.js';

const example = (name: string) =>
  fileURLToPath(new URL(`../../web/example/${name}`, import.meta.url));

export const EXAMPLE_MODEL = example('shapes.tflite');
export const EXAMPLE_ZIP = example('shapes.zip');
export const examplePictures = unzipSync(readFileSync(EXAMPLE_ZIP));

/** Writes the files into a folder that lasts as long as the test. Gives paths within it. */
export function folderOf(files: Record<string, Uint8Array | string>) {
  const folder = folderWith(files);
  return (name = '') => join(folder, name);
}

export const fileOf = (name: string, contents: Uint8Array | string) =>
  folderOf({ [name]: contents })(name);

/** Some of the example's pictures, loose in a folder and so without labels. */
export const unlabelledPictures = (count: number, from = 0) =>
  Object.fromEntries(
    Object.values(examplePictures)
      .slice(from, from + count)
      .map((png, index) => [`${index}.png`, png]),
  );

export const denseFiles = async (seed: number, name = `net${seed}`) => [
  fileOf(`${name}.tflite`, await denseModel(seed)),
  fileOf(`x${seed}.npy`, denseSamples(seed)),
];

/** The example's pictures as inputs, decoded without the product. */
export function exampleInputs() {
  return Promise.all(
    Object.values(examplePictures).map(async (png) => {
      const data = Float32Array.from(await sharp(png).raw().toBuffer(), (level) => level / 255);
      return { type: 'float32' as const, shape: [1, 32, 32, 3], data };
    }),
  );
}

async function scoresOnLiteRt(model: Uint8Array | string): Promise<number[][]> {
  const samples = (await exampleInputs()).map((input) => [input]);
  return (await judge('litert.run', { model, samples })).map(([scores]: any) => [...scores.data]);
}

/** Runs a download of the example beside the float model, both in ai-edge-litert. */
export async function expectToAgreeWithExample(model: Uint8Array) {
  const [expected, actual] = [await scoresOnLiteRt(EXAMPLE_MODEL), await scoresOnLiteRt(model)];
  const best = (scores: number[]) => scores.indexOf(Math.max(...scores));
  const agreeing = actual.filter((scores, sample) => best(scores) === best(expected[sample]));
  expect(agreeing.length / expected.length).toBeGreaterThanOrEqual(0.98);
  expect(snrDb(expected.flat(), actual.flat())).toBeGreaterThan(25);
}
