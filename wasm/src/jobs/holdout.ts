// Which samples are kept out of calibration and search, for the verdict to rest on.
import type { SamplingOptions } from '../types/jobs.js';

/** A quarter is held out, but enough for a pass, and no more than helps. */
export const HELD_OUT = { share: 0.25, least: 16, most: 128 };
/** With fewer samples no pass can be earned, and calibration needs them all. */
const FEWEST_TO_SPLIT = 2 * HELD_OUT.least;

/** Spreads whole numbers evenly over [0, 1), in step with no cycle. */
export const goldenFraction = (number: number) => ((number * (Math.sqrt(5) - 1)) / 2) % 1;

export interface HoldoutOptions extends Pick<SamplingOptions, 'holdout'> {
  /** The samples are steps of one stream, of which the end is held out. */
  inOrder?: boolean;
}

/** One of each run of 1 / share samples, at a place that follows no cycle in the data. */
function isDrawn(index: number, share: number): boolean {
  const run = Math.floor(index * share + 1e-9);
  const [start, end] = [run, run + 1].map((number) => Math.ceil(number / share - 1e-9));
  return index === start + Math.floor(goldenFraction(run + 1) * (end - start));
}

/** `count` is 0 when it is not known. Each of the `signatures` needs enough for a pass. */
export function holdoutRule(
  count: number,
  { holdout = 0, inOrder }: HoldoutOptions,
  signatures = 1,
) {
  const { share: usual, most } = HELD_OUT;
  const least = HELD_OUT.least * (count >= FEWEST_TO_SPLIT * signatures ? signatures : 1);
  if (holdout === 'auto' && count === 0) {
    const end = inOrder ? 0 : least + most / usual;
    return (index: number) => index >= least && index < end && isDrawn(index, usual);
  }
  const wanted = Math.min(Math.max(count * usual, least), most);
  const share = holdout !== 'auto' ? holdout : count < FEWEST_TO_SPLIT ? 0 : wanted / count;
  if (share === 0) return () => false;
  if (inOrder && count > 0) return (index: number) => index >= count - count * share - 1e-9;
  return (index: number) => isDrawn(index, share);
}

/** The indices, among `count` different samples, of those that `quantize` holds out. */
export function heldOutIndices(count: number, options: HoldoutOptions = {}): number[] {
  const isHeldOut = holdoutRule(count, { ...options, holdout: options.holdout ?? 'auto' });
  return Array.from({ length: count }, (_, index) => index).filter(isHeldOut);
}
