import type { OutputOptions, Warning } from './common.js';
import type { ModelInterface } from './inspection.js';
import type { InterfaceType } from './jobs.js';

export interface InterfaceOptions extends OutputOptions {
  /** The type of the inputs and outputs. A side without a type stays as it is. */
  io?: InterfaceType;
  inputType?: InterfaceType;
  outputType?: InterfaceType;
  /**
   * By tensor name or name in a signature. An input or output that the model computes in float32
   * needs these to become an integer: real = scale * (stored - zeroPoint).
   */
  parameters?: Record<string, { scale: number; zeroPoint?: number }>;
}

/** The new interface, with the scales that callers must now apply. */
export interface InterfaceReport extends ModelInterface {
  warnings: Warning[];
}
