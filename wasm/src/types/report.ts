// What a quantization did. docs/quantization.md lists the causes and warning codes.

import type { Warning } from './common.js';
import type { TensorType } from './model-description.js';
import type { RuntimeCheck } from './runtime-check.js';
import type { ExpectedSpeed, SearchReport } from './search.js';
import type { Footprint, SlowOp } from './target.js';
import type { Validation } from './validation.js';
import type { Verdict } from './verdict.js';

/** How an op computes in the result. */
export type Precision =
  /** Float32 throughout. */
  | 'float32'
  /** Float arithmetic on weights that a DEQUANTIZE widens. */
  | 'weight-only'
  /** Integer weights, with activations quantized on the fly. */
  | 'dynamic'
  | 'int8'
  | 'int16'
  /** It has no float operands to quantize. */
  | 'other';

/** Why an op stays in float32. */
export type FloatCause =
  | 'recipe'
  | 'no-weights'
  | 'small-weights'
  | 'no-kernel'
  | 'operands'
  | 'not-calibrated'
  | 'target';

export interface WeightsReport {
  type: TensorType;
  granularity: 'tensor' | 'channel' | 'block';
  blockSize?: number;
  /** Of the stored weights against the float ones, on a sample of them. */
  snrDb?: number;
}

/** One op of the float model, after its weights were folded to float32. */
export interface LayerReport {
  subgraph: number;
  /** Its position among the subgraph's ops in the quantized model. */
  index: number;
  /** Its position in the float model. Absent for an op that the algorithm added. */
  floatIndex?: number;
  op: string;
  /** The name of its first output, or of its first input when it has none. */
  name: string;
  /** Distinct within the model, and short enough for a table. */
  shortName: string;
  /** The text in which a recipe rule's regex is searched. */
  scope: string;
  precision: Precision;
  weights?: WeightsReport;
  /** The constants it reads, as float32 and as written. A shared one counts for its first reader. */
  floatBytes: number;
  bytes: number;
  /** Present when `precision` is 'float32'. */
  cause?: FloatCause;
  reason?: string;
}

/** An input or output of the result. real = scale * (stored - zeroPoint). */
export interface PortReport {
  subgraph: number;
  name: string;
  type: TensorType;
  shape: number[];
  scale?: number;
  zeroPoint?: number;
}

export interface SectionReport {
  /** Its position among all the container's sections, or among the bundle's models. */
  index: number;
  /** In a bundle, the model's path. */
  modelType: string;
  report: Report;
}

export interface AutoCandidate {
  /** Such as "static", "dynamic", "weight-only", "mixed" or "float16". */
  name: string;
  chosen: boolean;
  /** What was found, as a clause. */
  finding: string;
  /** The rest is absent for a candidate that could not be made. */
  bytes?: number;
  expectedSpeed?: ExpectedSpeed;
  /** Absent too for one that was not run. */
  worstSnrDb?: number;
  /** Its rules, as in a recipe file. With `tuned`, they need `effort: 'best'` to be as accurate. */
  recipe?: unknown[];
  tuned?: boolean;
}

export interface AutoReport {
  /** What was chosen and why, in a sentence. */
  summary: string;
  /** It was tuned, so `report.recipe` needs `effort: 'best'` to be as accurate. */
  tuned: boolean;
  /** In the order they were tried. */
  candidates: AutoCandidate[];
}

export interface Report {
  version: 1;
  /** The file as given, and as written. */
  originalBytes: number;
  bytes: number;
  /** The oldest release of the runtime that has every op version used. */
  minRuntimeVersion: string;
  /** How many ops have each precision. */
  precisions: Partial<Record<Precision, number>>;
  /** The QUANTIZE and DEQUANTIZE ops added on activations. */
  conversions: number;
  layers: LayerReport[];
  inputs: PortReport[];
  outputs: PortReport[];
  warnings: Warning[];
  /** The rules that the result follows, as in a recipe file. A search may have chosen them. */
  recipe?: unknown[];
  /** The result against the float model, when there were samples to run. */
  validation?: Validation;
  verdict: Verdict;
  /** Both models on the official runtime, or why they were not run there. */
  runtime?: RuntimeCheck;
  /** For a result that fails its verdict: a built-in recipe that passed on the same samples. */
  passingRecipe?: string;
  /** The ops that the target's delegate took in the original, and does not take in the result. */
  slowOps: SlowOp[];
  /** For LiteRT on a CPU. */
  expectedSpeed?: ExpectedSpeed;
  /** For TFLite Micro and the Ethos-U targets. */
  footprint?: Footprint;
  /** Where the result has int16 layers: what the same model takes in plain int8. */
  int8Footprint?: Footprint;
  auto?: AutoReport;
  search?: SearchReport;
  /** For a language model that `auto` kept nearly lossless: how to get 4 bits. */
  advice?: { text: string; options: { recipe: string; effort: 'best' } };
  /** For a .litertlm or .task file: each model that was quantized. Its own layers and ports are empty. */
  sections?: SectionReport[];
}
