import { callEngine } from '../engine/job.js';
import type { JobOptions } from '../types/common.js';
import type { ConstraintClass } from '../types/recipe.js';

export type WeightStorage = 'int8' | 'int4' | 'int2' | 'int4-blocks' | 'int2-blocks';

/** An op's kernel for one type of activations. */
export interface IntegerKernel {
  /** The op version that these activations need, and the first release that has it. */
  version: number;
  runtime: string;
  /** Whether TFLite Micro has it too. */
  micro: boolean;
  weights: WeightStorage[];
}

export interface OpSupport {
  op: string;
  /** What the kernels demand of scales and zero points. docs/quantization.md explains each. */
  constraint: ConstraintClass;
  int8?: IntegerKernel;
  int16?: IntegerKernel;
  dynamic: WeightStorage[];
  /** An op with any of these also takes float16 weights. */
  weightOnly: WeightStorage[];
}

/** Every op that can be quantized, and how. All others stay in float. */
export async function opSupport(options: JobOptions = {}): Promise<OpSupport[]> {
  return (await callEngine('opSupport', {}, options)).result;
}
