import { BitpressError } from '../errors.js';
import type { JobOptions } from '../types/common.js';
import type { DataOptions } from '../types/data.js';
import type { SamplingOptions } from '../types/jobs.js';

interface Bounds {
  lowest: number;
  highest?: number;
  whole?: boolean;
}

export function checkNumber<Options>(
  options: Options,
  name: keyof Options & string,
  bounds: Bounds,
) {
  const value = options[name];
  const { lowest, highest = Infinity, whole } = bounds;
  if (value === undefined) return;
  const isNumber = typeof value === 'number' && Number.isFinite(value);
  if (isNumber && value >= lowest && value <= highest && (!whole || Number.isInteger(value)))
    return;
  throw new BitpressError(
    'bad-argument',
    `The option '${name}' must be a ${whole ? 'whole ' : ''}number from ${lowest} ` +
      `${highest === Infinity ? 'up' : `to ${highest}`}, not ${String(value)}`,
  );
}

export function checkSamplingOptions(options: SamplingOptions) {
  checkNumber(options, 'maxSamples', { lowest: 1, whole: true });
  checkNumber(options, 'jobs', { lowest: 1, highest: 256, whole: true });
  checkNumber(options, 'audioRate', { lowest: 1, highest: 1e6, whole: true });
  checkNumber(options, 'firstLabel', { lowest: -1e6, highest: 1e6, whole: true });
  if (String(options.holdout) !== 'auto') checkNumber(options, 'holdout', { lowest: 0, highest: 0.9 });
  const { columns = [], labelColumn = '' } = options;
  if (!Array.isArray(columns) || [...columns, labelColumn].some((name) => typeof name !== 'string')) {
    throw new BitpressError('bad-argument', "The option 'columns' must be a list of strings, and 'labelColumn' one");
  }
}

/** A misspelt option would otherwise give another model than was meant, without a word. */
export function checkNames<Options extends object>(
  options: Options,
  known: Record<keyof Options, 0>,
) {
  const [unknown] =
    Object.entries(options).find(
      ([name, value]) => value !== undefined && !Object.hasOwn(known, name),
    ) ?? [];
  if (unknown === undefined) return;
  const names = Object.keys(known).sort().join(', ');
  throw new BitpressError(
    'bad-argument',
    `There is no option '${unknown}'; the options are ${names}`,
  );
}

export const JOB_NAMES: Record<keyof JobOptions, 0> = { onProgress: 0, signal: 0 };

export const DATA_NAMES: Record<keyof DataOptions, 0> = {
  image: 0,
  labels: 0,
  classes: 0,
  firstLabel: 0,
  columns: 0,
  labelColumn: 0,
  audioRate: 0,
  signature: 0,
  maxSamples: 0,
  skipInvalid: 0,
};

export const SAMPLING_NAMES: Record<keyof SamplingOptions, 0> = {
  ...JOB_NAMES,
  ...DATA_NAMES,
  holdout: 0,
  links: 0,
  jobs: 0,
};
