import type { OptionsOf } from '../options/option.js';
import type { SEARCH } from '../options/schema.js';

/** What `effort: 'best'` tries. docs/accuracy.md describes each. */
export type Method = NonNullable<SearchOptions['without']>[number];

export type SearchOptions = OptionsOf<typeof SEARCH>;

/** One model that `best` built and measured on the held-out samples. */
export interface Trial {
  methods: Method[];
  snrDb: number;
  /** For a language model, whose trials go by this: the next-token KL. */
  divergence?: number;
  kept: boolean;
}

/** How many times as fast as the original a model should run on LiteRT, by the time table. */
export interface ExpectedSpeed {
  native: number;
  /** On LiteRT.js. */
  webAssembly: number;
}

/** Quantizing with `recipe` and the same samples and effort gives this point's model. */
export interface CurvePoint {
  bytes: number;
  /** The mean and the lowest over the outputs. */
  snrDb: number;
  worstSnrDb: number;
  /** How many ops it takes off the target's fast path. */
  slowOps: number;
  expectedSpeed?: ExpectedSpeed;
  /** How many ops with weights have each precision, as in `{ int4: 3, int8: 20 }`. */
  precisions: Record<string, number>;
  /** The rules, in the form of a recipe file. */
  recipe: unknown[];
  /** Its figures on the search's samples, as a clause. Earlier releases did not write it. */
  finding?: string;
  chosen: boolean;
}

export interface SearchReport {
  fittedSamples: number;
  heldOutSamples: number;
  /**
   * With `best`: the SNR on the held-out samples without and with its methods. Like a trial's, it
   * is the mean over the outputs, or that of the logits where the model ends in a SOFTMAX.
   */
  fastSnrDb?: number;
  bestSnrDb?: number;
  /** The methods in the result. */
  methods: Method[];
  trials: Trial[];
  /** With a goal or `curve`: the models measured, smallest first. */
  curve: CurvePoint[];
  /** After widening: a sentence on how many layers are wider, and what that costs. */
  summary?: string;
  /** The time budget ended the search early. */
  outOfTime: boolean;
}
