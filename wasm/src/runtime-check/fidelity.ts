// Tells a runtime that computes something else from one whose kernels merely round otherwise.

const EXACT_DB = 200;

/** At this SNR an output is good, however much better our interpreter found it. */
export const AMPLE_DB = 30;

/** Kernels differ by a few dB: XNNPACK's dynamic FULLY_CONNECTED by 4 from the builtin one. */
export const USUAL_GAP_DB = 4;
const LARGEST_GAP_DB = 10;

/** Where our interpreter cannot run a model, an output under this SNR has collapsed. */
export const COLLAPSE_DB = 6;

/** One output of one inference: the original's energy, and that of the result's error. */
export interface Energies {
  signal: number;
  noise: number;
}

/** Where the original is not finite there is nothing to keep. */
export function energiesOf(expected: ArrayLike<number>, actual: ArrayLike<number>): Energies {
  let [signal, noise] = [0, expected.length === actual.length ? 0 : Infinity];
  for (let at = 0; at < expected.length; at++) {
    if (!Number.isFinite(expected[at])) continue;
    signal += expected[at] ** 2;
    noise += (expected[at] - actual[at]) ** 2;
  }
  return { signal, noise: Number.isNaN(noise) ? Infinity : noise };
}

const total = (samples: Energies[], key: keyof Energies) =>
  samples.reduce((sum, sample) => sum + sample[key], 0);

export const isSilent = (samples: Energies[]) => total(samples, 'signal') === 0;

export function snrOf(samples: Energies[]): number {
  const noise = total(samples, 'noise');
  if (noise === 0) return EXACT_DB;
  const db = 10 * Math.log10(total(samples, 'signal') / noise);
  return Math.min(Math.max(db, -EXACT_DB), EXACT_DB);
}

/**
 * The runtime's worst eighth of the samples is forgiven, unless it is not finite: near a tie, any
 * two kernels may pick different classes, and one such sample outweighs all the rest.
 */
export function disagrees(onRuntime: Energies[], inInterpreter: Energies[]): boolean {
  const forgiven = Math.round(onRuntime.length / 8);
  const kept = onRuntime
    .toSorted((a, b) => b.noise - a.noise)
    .map((own, rank) => (rank < forgiven && own.noise < Infinity ? { ...own, noise: 0 } : own));
  const db = snrOf(kept);
  return db < AMPLE_DB && db < snrOf(inInterpreter) - LARGEST_GAP_DB;
}
