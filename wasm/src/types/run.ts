import type { JobOptions, NdArray } from './common.js';
import type { DataOptions } from './data.js';

/** One inference's inputs or outputs, by their names in the signature or else their tensors'. */
export type NamedArrays = Record<string, NdArray>;

export interface InterpreterOptions extends JobOptions {
  /** `'reference'` selects the plain loops that the SIMD kernels are tested against. */
  kernels?: 'fast' | 'reference';
  /** The key of the signature to run. Without it, the main subgraph runs. */
  signature?: string;
}

export interface RunOptions extends InterpreterOptions, DataOptions {
  /** Tensors of the subgraph that runs, by index or name, to return in place of its outputs. */
  tensors?: (number | string)[];
  /** False returns a quantized tensor's codes rather than its real values. */
  dequantize?: boolean;
}

export interface TimingOptions extends InterpreterOptions {
  /** How many timed inferences follow the first; 10 by default. */
  runs?: number;
}

export interface OpTiming {
  subgraph: number;
  index: number;
  /** Such as "CONV_2D". */
  type: string;
  /** In all its runs of one inference, without the subgraphs that it calls. */
  ms: number;
}

/** Each time but the first is the shortest of the runs, which other processes disturb least. */
export interface Timing {
  /** With loading and packing the weights. */
  firstMs: number;
  ms: number;
  ops: OpTiming[];
}
