import { quantize, validate } from 'bitpress';
import { expect, test } from 'vitest';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import { convNet } from '../../support/models.ts';

test('a job that fails with samples under way leaves the next job alone', async () => {
  const model = await convNet(1);
  const random = seededRandom(2);
  const samples = Array.from({ length: 20 }, () => randomArray([1, 8, 8, 3], random));
  const { model: quantized } = await quantize(model, { calibration: samples });
  function* interrupted() {
    yield* samples;
    throw new Error('The camera is gone');
  }
  for (let round = 0; round < 5; round++) {
    await expect(validate(model, quantized, interrupted())).rejects.toThrow('The camera is gone');
    expect((await validate(model, quantized, samples)).samples).toBe(20);
  }
});
