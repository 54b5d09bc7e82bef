import { buildModel, describeModel } from 'bitpress';
import { expect, test } from 'vitest';
import { everyModel } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';

const files = everyModel().map(({ name, path }) => [name, path]);

/** An early converter gave this model's biases the axis of their weights, which LiteRT refuses. */
const REPAIRED = /^model.*\.quantizedDimension: 3 != 0$/;

test.each(files)('%s is written back with nothing lost', async (name, path) => {
  const written = await buildModel(await describeModel(path));
  const differences: string[] = await judge('schema.differences', { a: path, b: written });
  const isRepair = (line: string) => name.endsWith('person_detect.tflite') && REPAIRED.test(line);
  expect(differences.filter((line) => !isRepair(line))).toEqual([]);
});
