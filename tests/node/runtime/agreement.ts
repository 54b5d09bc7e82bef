import type { NdArray } from 'bitpress';
import { expect } from 'vitest';

const numbersOf = (array: NdArray) => Array.from<number | bigint, number>(array.data, Number);

/** The largest difference between two arrays, and the size of the values that are expected. */
export function measureDifference(actual: NdArray, judged: NdArray | number | boolean) {
  // The judge gives a scalar as a bare value.
  const expected =
    typeof judged === 'object'
      ? judged
      : { type: actual.type, shape: [], data: Float64Array.of(Number(judged)) };
  expect({ type: actual.type, shape: actual.shape }).toEqual({
    type: expected.type,
    shape: expected.shape,
  });
  const ours = numbersOf(actual);
  let [worst, lowest, highest] = [0, Infinity, -Infinity];
  numbersOf(expected).forEach((value, i) => {
    const got = ours[i] ?? NaN;
    // Math.max keeps a NaN, which then fails every bound.
    if (!Object.is(got, value)) worst = Math.max(worst, Math.abs(got - value));
    if (Math.abs(value) < 3e38)
      [lowest, highest] = [Math.min(lowest, value), Math.max(highest, value)];
  });
  return { worst, range: Math.max(highest - lowest, 0), largest: Math.max(-lowest, highest, 0) };
}

/** See `OpCase.roundings`. */
export function expectAgreement(actual: NdArray[][], expected: NdArray[][], roundings = 0) {
  expect(actual.map((outputs) => outputs.length)).toEqual(
    expected.map((outputs) => outputs.length),
  );
  const ours = actual.flat();
  expected.flat().forEach((output, i) => {
    const { worst, largest } = measureDifference(ours[i] as NdArray, output);
    const { type } = ours[i] as NdArray;
    const isReal = ['float32', 'complex64'].includes(type);
    const isCodes = ['int8', 'uint8', 'int16'].includes(type);
    const bound = isReal ? roundings * 2 ** -23 * largest : Number(isCodes && roundings > 0);
    expect(worst, `result ${i}`).toBeLessThanOrEqual(bound);
  });
}
