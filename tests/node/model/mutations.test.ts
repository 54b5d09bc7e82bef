// What the fuzzers do at length, in brief and on the WebAssembly build.
import { BitpressError, changeInterface, inspect, inspectTensor, quantize } from 'bitpress';
import { expect, test } from 'vitest';
import { imageModels } from '../../fuzz/seeds.js';
import { randomArray, seededRandom } from '../../support/arrays.mjs';

const MUTANTS_A_SEED = Number(process.env.BITPRESS_MUTANTS ?? 6);
const WORDS = [0, 1, 2, 3, 4, 5, 7, 9, 16, -1, -2, 2 ** 16, 2 ** 31 - 1, -(2 ** 31)];

function mutated(seed: Uint8Array, random: () => number) {
  const below = (count: number) => Math.floor(random() * count);
  const bytes = new Uint8Array(seed);
  const words = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
  // Small words are extents, indices and options, where a change gets past the reader.
  const small = [...words.keys()].filter((index) => Math.abs(words[index]) <= 16);
  if (random() < 0.25) bytes[below(bytes.length)] = below(256);
  else words[small[below(small.length)]] = WORDS[below(WORDS.length)];
  return bytes;
}

test('a damaged model is used or refused, and never crashes the engine', async () => {
  const random = seededRandom(MUTANTS_A_SEED);
  const calibration = randomArray([2, 2, 2, 4], random);
  const jobs = [
    (model: Uint8Array) => inspectTensor(model, 1, { count: 16 }),
    (model: Uint8Array) => changeInterface(model, { io: 'uint8' }),
    (model: Uint8Array) => quantize(model, { recipe: 'static_wi8_ai8', calibration, jobs: 1 }),
  ];
  const crashes: string[] = [];
  const outcomes = new Set<string>();
  for (const [index, seed] of (await imageModels()).entries()) {
    const succeeds = (job: Promise<unknown>) =>
      job.then(
        () => Boolean(outcomes.add('success')),
        (error: unknown) => {
          const kind = error instanceof BitpressError ? error.kind : 'internal';
          outcomes.add(kind);
          if (kind === 'internal') crashes.push(`seed ${index}: ${String(error)}`);
          return false;
        },
      );
    for (let round = 0; round < MUTANTS_A_SEED; round++) {
      const model = mutated(seed, random);
      if (await succeeds(inspect(model))) for (const job of jobs) await succeeds(job(model));
    }
  }
  expect(crashes).toEqual([]);
  expect([...outcomes]).toEqual(expect.arrayContaining(['success', 'malformed']));
});
