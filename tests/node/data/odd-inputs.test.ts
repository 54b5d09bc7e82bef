import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { quantize, readSamples, run, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { bytesOf } from '../../../wasm/src/arrays.ts';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import { expectRefusal, folderWith, named, passThrough, valuesOf } from '../../support/data.ts';
import { convNet } from '../../support/models.ts';

const random = seededRandom(1);
const model = await passThrough({ x: { shape: [1, 16] } });

test.each<[string, (at: number) => number]>([
  ['fractions', () => random() - 0.5],
  ['widened floats', () => Math.fround(100 * random())],
  ['whole numbers', () => Math.floor(256 * random())],
  ['sparse values', (at) => (at % 3 === 0 ? random() : 0)],
])('a raw file of %s is read as float32, and named if it is float64', async (_, draw) => {
  const values = Array.from({ length: 64 }, (_, at) => draw(at));
  const read = (data: Float32Array | Float64Array) =>
    readSamples(model, named('a.bin', bytesOf(data)));
  expect(valuesOf(await read(Float32Array.from(values)))).toEqual(values.map(Math.fround));
  await expectRefusal(read(Float64Array.from(values)), 'bad-data', /'a.bin' holds float64/);
});

test('minus infinity in a mask is ordinary data', async () => {
  const mask = new Float32Array(16).fill(-Infinity, 4);
  expect(valuesOf(await readSamples(model, [mask]))).toEqual([...mask]);
  const stray = randomArray([1, 16], random);
  stray.data[3] = -Infinity;
  await expectRefusal(readSamples(model, stray), 'bad-data', /-Infinity at element 3/);
});

test('run takes the samples that quantize takes', async () => {
  const own = await convNet();
  const stack = randomArray([3, 8, 8, 3], random);
  const rows = [0, 1, 2].map((at) => stack.data.slice(at * 192, (at + 1) * 192));
  const expected = await run(
    own,
    rows.map((data) => [{ ...stack, shape: [1, 8, 8, 3], data }]),
  );
  for (const data of [stack, toNpy(stack), rows, rows.values(), { image: toNpy(stack) }]) {
    expect(await run(own, data)).toEqual(expected);
  }
  expect(await run(own, stack, { maxSamples: 1 })).toEqual(expected.slice(0, 1));
});

test('a recipe that is huge or nests deeply is refused with the limit', async () => {
  const recipe = join(folderWith({ 'recipe.json': '[' }), 'recipe.json');
  truncateSync(recipe, 600e6);
  await expectRefusal(quantize(model, { recipe }), 'limit', /larger than 64 MiB/);
  const deep = '['.repeat(1e5) + ']'.repeat(1e5);
  await expectRefusal(quantize(model, { recipe: deep }), 'bad-recipe', /limit of 64 levels/);
});
