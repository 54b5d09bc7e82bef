// The options and results of quantize, calibrate and validate.
import type { OptionsOf } from '../options/option.js';
import type { CALIBRATE, QUANTIZE, RANGES, SAMPLING, VALIDATE } from '../options/schema.js';
import type { FileOutput, OutputBytes, Warning } from './common.js';
import type { Report } from './report.js';
import type { Statistics } from './statistics.js';
import type { Validation } from './validation.js';
import type { Verdict } from './verdict.js';

export type InterfaceType = NonNullable<QuantizeOptions['io']>;

/** A state that the model hands out and takes back. Each is a tensor's name or its alias. */
export interface StateLink {
  output: string;
  input: string;
}

export type SamplingOptions = OptionsOf<typeof SAMPLING>;

export type RangeOptions = OptionsOf<typeof RANGES>;

export type CalibrateOptions = OptionsOf<typeof CALIBRATE>;

export interface CalibrateResult<Options = CalibrateOptions> {
  statistics: Options extends { output: FileOutput } ? undefined : Statistics;
  /** How many samples this run added. */
  samples: number;
  warnings: Warning[];
}

export type QuantizeOptions = OptionsOf<typeof QUANTIZE>;

export interface QuantizeResult<Options = QuantizeOptions> {
  model: OutputBytes<Options>;
  report: Report;
}

export type ValidateOptions = OptionsOf<typeof VALIDATE>;

export interface ValidateResult extends Validation {
  verdict: Verdict;
  warnings: Warning[];
}
