// Whether a result does the original's job. docs/validation.md gives the limits and their reasons.
import type { OptionsOf } from '../options/option.js';
import type { THRESHOLDS, VERDICT } from '../options/schema.js';
import type { NdArray } from './common.js';

/** What a verdict was measured on. Only the first two can earn a pass. */
export type Basis =
  /** Samples that nothing was calibrated or tuned on. */
  | 'held-out'
  /** The samples given to `validate`. */
  | 'given'
  /** Samples that the result may have been fitted to. */
  | 'calibration'
  | 'random'
  /** Seeded inputs of our own, which can only show a collapse. */
  | 'synthetic'
  /** The result was not run. */
  | 'none';

export type OutputKind =
  /** Class scores, or the best class that ARG_MAX picks from them. */
  | 'classes'
  /** One probability, several labels, or a mask of one class. */
  | 'labels'
  /** A class for each cell of a picture or grid. */
  | 'mask'
  | 'detections'
  /** A detector's scores, whose box offsets are another output. */
  | 'anchors'
  /** What TOPK_V2 or a sort picks. */
  | 'set'
  | 'ranking'
  | 'embedding'
  /** Regressions, signals and all else. */
  | 'values'
  /** Other whole numbers. */
  | 'indices'
  /** A language model's scores for the next token, on text. */
  | 'tokens'
  /** What an encoder-decoder writes, on recordings or texts. */
  | 'transcript'
  /** Always zero in the original, which it must stay. */
  | 'silent'
  /** The last two are judged through other tensors. */
  | 'state'
  | 'derived';

export interface OutputVerdict {
  name: string;
  shortName: string;
  /** What it was taken for. The option `outputKind` overrides this. */
  kind: OutputKind;
  /** Where its kind is a guess: the other kinds whose limits it was held to as well. */
  alsoJudgedAs?: OutputKind[];
  /** False when it fails the verdict. */
  passed: boolean;
  /** Its figures in its own terms, as a clause: "cosine 0.9981". */
  finding: string;
  /** By how many dB its error is below failing; negative when it fails. Absent if not measured. */
  marginDb?: number;
  /** For what picks from scores, that of the scores. It is 0 for a state or a derived output. */
  snrDb: number;
  /** The share, 0 to 1, that is kept: of answers, a class's overlap, boxes, members or pairs. */
  agreement?: number;
  /** For classes, tokens and transcripts: between the two softmax distributions, in nats. */
  softmaxKl?: number;
  perplexity?: { reference: number; quantized: number };
  /** For transcripts: words replaced, added or dropped, as a share from 0 to 1 of the original's. */
  wordErrors?: number;
  cosine?: number;
  /** For values: the worst column's error against its spread. */
  columnSnrDb?: number;
}

/** What both models wrote for one sample. */
export interface Transcript {
  /** Its index in the data. */
  sample: number;
  origin: string;
  reference: string;
  quantized: string;
}

export interface Verdict {
  /** `unproven`: nothing speaks against the result, or nothing that could be trusted. */
  status: 'pass' | 'fail' | 'unproven';
  basis: Basis;
  samples: number;
  /** One sentence without jargon: "Finds 106 of the original's 107 boxes, on 31 pictures ...". */
  headline: string;
  /** The headline, then the figures, then what would prove an unproven result. It names no flag. */
  summary: string;
  outputs: OutputVerdict[];
  /** For a model with variables: how they were treated between samples. */
  state?: 'reset' | 'carried' | 'both';
  /** The samples on which the two models differ most, worst first, by their index in the data. */
  worstSamples: number[];
  /** For an encoder-decoder: at most 16, the most different first. */
  transcripts?: Transcript[];
  /** What the `metric` callback gave for each model. */
  metric?: { reference: number; quantized: number };
}

/** What one model gave for one sample. Quantized outputs are given as real values. */
export interface MetricSample {
  /** Its index in the data. */
  index: number;
  label?: number;
  /** Absent for a model without signatures. */
  signature?: string;
  inputs: NdArray[];
  outputs: NdArray<Float32Array>[];
  /** The original's outputs. */
  reference: NdArray<Float32Array>[];
}

/** The task's own score of one model, such as recall, or 1 minus the word error rate. */
export type Metric = (samples: MetricSample[]) => number | Promise<number>;

export type VerdictOptions = OptionsOf<typeof VERDICT>;

/** Each takes the place of the built-in limits of the outputs that it applies to. */
export type Thresholds = OptionsOf<typeof THRESHOLDS>;
