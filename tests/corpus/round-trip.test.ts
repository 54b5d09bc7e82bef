import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { buildModel, describeModel } from 'bitpress';
import { expect, test } from 'vitest';
import { corpus, npmModels } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';

const files = [join(corpus, 'models'), join(npmModels ?? '', '@mediapipe')].flatMap((folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.tflite'))
    .map((name) => [name, join(folder, name)]),
);

/** An early converter gave this model's biases the axis of their weights, which LiteRT refuses. */
const REPAIRED = /^model.*\.quantizedDimension: 3 != 0$/;

test.each(files)('%s is written back with nothing lost', async (name, path) => {
  const written = await buildModel(await describeModel(path));
  const differences: string[] = await judge('schema.differences', { a: path, b: written });
  const isRepair = (line: string) => name.endsWith('person_detect.tflite') && REPAIRED.test(line);
  expect(differences.filter((line) => !isRepair(line))).toEqual([]);
});
