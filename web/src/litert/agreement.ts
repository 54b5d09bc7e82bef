import { sum } from '../lib/numbers';
import { EXACT_DB } from '../lib/quality';

/** One inference's outputs by name. */
type Outputs = Record<string, ArrayLike<number>>;

export interface Agreement {
  name: string;
  snrDb: number;
  /** The share of the samples whose largest value is in the same place. */
  samePeak: number;
}

function compare(expected: ArrayLike<number>, actual: ArrayLike<number>) {
  let [signal, noise, expectedPeak, actualPeak] = [0, 0, 0, 0];
  for (let index = 0; index < expected.length; index++) {
    signal += expected[index] ** 2;
    noise += (expected[index] - actual[index]) ** 2;
    if (expected[index] > expected[expectedPeak]) expectedPeak = index;
    if (actual[index] > actual[actualPeak]) actualPeak = index;
  }
  return { signal, noise, samePeak: Number(expectedPeak === actualPeak) };
}

export function agreementOf(reference: Outputs[], quantized: Outputs[]): Agreement[] {
  return [...new Set(reference.flatMap(Object.keys))].map((name) => {
    const samples = reference.flatMap((outputs, sample) =>
      name in outputs ? compare(outputs[name], quantized[sample][name]) : [],
    );
    const total = (key: keyof (typeof samples)[0]) => sum(samples.map((sample) => sample[key]));
    const snrDb =
      total('noise') === 0 ? EXACT_DB : 10 * Math.log10(total('signal') / total('noise'));
    return { name, snrDb, samePeak: total('samePeak') / samples.length };
  });
}
