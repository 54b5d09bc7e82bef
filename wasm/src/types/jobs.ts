// The options and results of quantize, calibrate and validate.
import type { RecipeInput, StatisticsInput } from '../inputs.js';
import type { FileOutput, JobOptions, OutputBytes, OutputOptions, Warning } from './common.js';
import type { DataInput, DataOptions } from './data.js';
import type { Report } from './report.js';
import type { RuntimeLocation } from './runtime-check.js';
import type { SearchOptions } from './search.js';
import type { Statistics } from './statistics.js';
import type { Target } from './target.js';
import type { Validation } from './validation.js';
import type { Thresholds, Verdict, VerdictOptions } from './verdict.js';

export type InterfaceType = 'float32' | 'int8' | 'uint8' | 'int16';

/** A state that the model hands out and takes back. Each is a tensor's name or its alias. */
export interface StateLink {
  output: string;
  input: string;
}

export interface SamplingOptions extends DataOptions, JobOptions {
  /**
   * The share of the samples, from 0 to 0.9 and evenly spread, that is kept out of calibration.
   * `quantize` checks its result on these, and `validate` uses only these. `auto`, the default of
   * `quantize`, chooses the share by the count of samples.
   */
  holdout?: number | 'auto';
  /** Each output is fed back to its input from one sample to the next, and both get one scale. */
  links?: StateLink[];
  /** How many workers share the work. The result does not depend on it. */
  jobs?: number;
}

export interface RangeOptions {
  /** Ranges become a moving average with this weight on the past; AI Edge Quantizer's is 0.95. */
  movingAverage?: number;
  /** Whether the model's variables carry over from one sample to the next. By default, both. */
  keepState?: boolean;
}

export interface CalibrateOptions extends SamplingOptions, RangeOptions {
  /** Also gathers what this recipe's algorithms need beyond ranges, such as GPTQ's Hessians. */
  recipe?: RecipeInput;
  /** Gathers a histogram of every tensor. */
  histograms?: boolean;
  /** The statistics of an earlier run, to go on from. */
  resume?: StatisticsInput;
  /** Streams the statistics here as JSON instead of returning them. */
  output?: FileOutput;
}

export interface CalibrateResult<Options = CalibrateOptions> {
  statistics: Options extends { output: FileOutput } ? undefined : Statistics;
  /** How many samples this run added. */
  samples: number;
  warnings: Warning[];
}

export interface QuantizeOptions
  extends SamplingOptions, RangeOptions, SearchOptions, VerdictOptions, OutputOptions {
  /** The default is `auto`, which chooses one by measuring. */
  recipe?: RecipeInput;
  /** The samples to calibrate and search on. Without `validation`, some are held out to check. */
  calibration?: DataInput;
  /** Saved statistics, which take the place of calibrating. */
  statistics?: StatisticsInput;
  /** The samples to check the result on. `labels` then belong to these. */
  validation?: DataInput;
  /** At most this many check the result: by default 1,000. */
  validationSamples?: number;
  /** The type of the inputs and outputs. The default is what the recipe gives. */
  io?: InterfaceType;
  inputType?: InterfaceType;
  outputType?: InterfaceType;
  target?: Target;
  /** Gives tensors of equal name and shape in several signatures, such as a KV cache, one scale. */
  align?: boolean;
  /** Hands out, with a warning, a result that fails its verdict. */
  allowDegraded?: boolean;
  /** Whether LiteRT.js runs the result before it is handed out, or where its files are. */
  runtimeCheck?: boolean | RuntimeLocation;
}

export interface QuantizeResult<Options = QuantizeOptions> {
  model: OutputBytes<Options>;
  report: Report;
}

export interface ValidateOptions
  extends SamplingOptions, VerdictOptions, Thresholds, Pick<RangeOptions, 'keepState'> {
  /** Compares the outputs alone, which is several times faster than comparing every tensor. */
  outputsOnly?: boolean;
}

export interface ValidateResult extends Validation {
  verdict: Verdict;
  warnings: Warning[];
}
