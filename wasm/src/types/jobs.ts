// The options and results of quantize, calibrate and validate.
import type { RecipeInput, StatisticsInput } from '../inputs.js';
import type { FileOutput, JobOptions, OutputBytes, OutputOptions, Warning } from './common.js';
import type { DataInput, DataOptions } from './data.js';
import type { Report } from './report.js';
import type { SearchOptions } from './search.js';
import type { Statistics } from './statistics.js';
import type { Target } from './target.js';
import type { Validation } from './validation.js';

export type InterfaceType = 'float32' | 'int8' | 'uint8' | 'int16';

/** A state that the model hands out and takes back. Each is a tensor's name or its alias. */
export interface StateLink {
  output: string;
  input: string;
}

export interface SamplingOptions extends DataOptions, JobOptions {
  /**
   * The share of the samples, from 0 to 0.9 and evenly spread, that is kept out of calibration.
   * `quantize` checks its result on these, and `validate` uses only these.
   */
  holdout?: number;
  /** Each output is fed back to its input from one sample to the next, and both get one scale. */
  links?: StateLink[];
  /** How many workers share the work. The result does not depend on it. */
  jobs?: number;
}

export interface RangeOptions {
  /** Ranges become a moving average with this weight on the past; AI Edge Quantizer's is 0.95. */
  movingAverage?: number;
  /** The model's variables carry over from one sample to the next. */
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
  extends SamplingOptions, RangeOptions, SearchOptions, OutputOptions {
  /** The default is `static_wi8_ai8` given samples or statistics, else `dynamic_wi8_afp32`. */
  recipe?: RecipeInput;
  /** The samples to calibrate and search on. Without `validation`, the result is checked on them. */
  calibration?: DataInput;
  /** Saved statistics, which take the place of calibrating. */
  statistics?: StatisticsInput;
  /** The samples to check the result on. `labels` then belong to these. */
  validation?: DataInput;
  /** At most this many check the result: by default 32 calibration samples, or 1,000 others. */
  validationSamples?: number;
  /** The type of the inputs and outputs. The default is what the recipe gives. */
  io?: InterfaceType;
  inputType?: InterfaceType;
  outputType?: InterfaceType;
  target?: Target;
  /** Gives tensors of equal name and shape in several signatures, such as a KV cache, one scale. */
  align?: boolean;
  /** Hands out, with a warning, a result whose outputs are so poor that it would be refused. */
  allowDegraded?: boolean;
}

export interface QuantizeResult<Options = QuantizeOptions> {
  model: OutputBytes<Options>;
  report: Report;
}

export interface ValidateOptions extends SamplingOptions {
  /** Compares the outputs alone, which is several times faster than comparing every tensor. */
  outputsOnly?: boolean;
}

export interface ValidateResult extends Validation {
  warnings: Warning[];
}
