/** What `effort: 'best'` tries. docs/accuracy.md describes each. */
export type Method =
  | 'equalization'
  | 'consumerRanges'
  | 'ranges'
  | 'clipping'
  | 'rounding'
  | 'refit'
  | 'biasCorrection';

export interface SearchOptions {
  /** `best` tunes ranges and weights on the calibration samples. The default is `fast`. */
  effort?: 'fast' | 'best';
  /** Finds a small model that reaches this SNR in dB on every output. */
  minSnr?: number;
  /** Finds the most accurate model of at most this many bytes. */
  maxBytes?: number;
  /** Measures `search.curve` even without a goal; the result is then the recipe's own model. */
  curve?: boolean;
  /** After this many seconds the search starts nothing new and keeps the best it has. */
  timeBudget?: number;
  /** Methods that `best` must leave out. */
  without?: Method[];
}

/** One model that `best` built and measured on the held-out samples. */
export interface Trial {
  methods: Method[];
  snrDb: number;
  kept: boolean;
}

/** Quantizing with `recipe` and the same samples and effort gives this point's model. */
export interface CurvePoint {
  bytes: number;
  /** The mean and the lowest over the outputs. */
  snrDb: number;
  worstSnrDb: number;
  /** How many ops it takes off the target's fast path. */
  slowOps: number;
  /** How many ops with weights have each precision, as in `{ int4: 3, int8: 20 }`. */
  precisions: Record<string, number>;
  /** The rules, in the form of a recipe file. */
  recipe: unknown[];
  chosen: boolean;
}

export interface SearchReport {
  fittedSamples: number;
  heldOutSamples: number;
  /** With `best`: the mean output SNR on the held-out samples without and with its methods. */
  fastSnrDb?: number;
  bestSnrDb?: number;
  /** The methods in the result. */
  methods: Method[];
  trials: Trial[];
  /** With a goal or `curve`: the models measured, smallest first. */
  curve: CurvePoint[];
  /** The time budget ended the search early. */
  outOfTime: boolean;
}
