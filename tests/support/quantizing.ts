// What the tests of planning share: terse rules, samples, and questions about a result.
import {
  describeModel,
  quantize,
  type ModelDescription,
  type NdArray,
  type QuantizeOptions,
  type Report,
} from 'bitpress';

import { randomArray, seededRandom, snrDb } from './arrays.mjs';
import { judge } from './judge.mjs';

export interface RuleSpec {
  regex?: string;
  operation?: string;
  /** 'dynamic' and 'weight-only' leave activations in float; 'float' leaves the op alone. */
  mode: 'int8' | 'int16' | 'dynamic' | 'weight-only' | 'float16' | 'float';
  bits?: number;
  granularity?: string;
  symmetric?: boolean;
  config?: object;
}

export function rule({ regex = '.*', operation = '*', mode, ...spec }: RuleSpec) {
  if (mode === 'float') return { regex, operation, algorithm_key: 'no_quantize' };
  const { bits = 8, granularity = 'CHANNELWISE', symmetric = true } = spec;
  const isHalf = mode === 'float16';
  const computesInFloat = isHalf || mode === 'weight-only';
  const activations = { num_bits: mode === 'int16' ? 16 : 8, symmetric: mode === 'int16' };
  return {
    regex,
    operation,
    algorithm_key: isHalf ? 'float_casting' : 'min_max_uniform_quantize',
    op_config: {
      weight_tensor_config: isHalf
        ? { num_bits: 16, dtype: 'FLOAT' }
        : { num_bits: bits, granularity, symmetric },
      ...(mode.startsWith('int') && { activation_tensor_config: activations }),
      compute_precision: computesInFloat ? 'FLOAT' : 'INTEGER',
      explicit_dequantize: computesInFloat,
      ...spec.config,
    },
  };
}

export const recipeOf = (...specs: RuleSpec[]) => specs.map(rule) as QuantizeOptions['recipe'];

export const floats = (shape: number[], values: number[]): NdArray => ({
  type: 'float32',
  shape,
  data: Float32Array.from(values),
});

/** Uniform samples for the inputs of the main subgraph. */
export async function samplesFor(
  model: Uint8Array,
  count = 8,
  [low, high] = [-1, 1],
): Promise<NdArray[][]> {
  const { inputs = [], tensors } = (await describeModel(model)).subgraphs[0]!;
  const random = seededRandom(5);
  return Array.from({ length: count }, () =>
    inputs.map(
      (input) => randomArray(tensors[input as number]!.shape ?? [], random, low, high) as NdArray,
    ),
  );
}

export type Kernels = 'xnnpack' | 'builtin' | 'reference';

/** Each output's values over all samples, from the official runtime. */
export async function outputsOnLiteRt(
  model: Uint8Array,
  samples: NdArray[][],
  kernels: Kernels = 'builtin',
) {
  return joinOutputs((await judge('litert.run', { model, samples, kernels })) as NdArray[][]);
}

export function joinOutputs(results: NdArray[][]): number[][] {
  return results[0]!.map((_, output) =>
    results.flatMap((result) => Array.from(result[output]!.data as ArrayLike<number>, Number)),
  );
}

export const worstSnrDb = (expected: number[][], actual: number[][]) =>
  Math.min(...expected.map((values, output) => snrDb(values, actual[output]!)));

export class Outcome {
  constructor(
    readonly source: Uint8Array,
    readonly samples: NdArray[][],
    readonly model: Uint8Array,
    readonly report: Report,
    readonly description: ModelDescription,
  ) {}

  ops(subgraph = 0) {
    return this.description.subgraphs[subgraph]!.operators ?? [];
  }

  opNames(subgraph = 0) {
    return this.ops(subgraph).map(({ op }) => op);
  }

  /** The inputs and then the outputs of the `nth` op of this name. */
  operands(name: string, nth = 0, subgraph = 0) {
    const { inputs = [], outputs = [] } = this.ops(subgraph).filter(({ op }) => op === name)[nth]!;
    const { tensors } = this.description.subgraphs[subgraph]!;
    return [...inputs, ...outputs].map((index) => tensors[index as number]!);
  }

  layer(name: string, subgraph = 0) {
    return this.report.layers.find((layer) => layer.op === name && layer.subgraph === subgraph)!;
  }

  warning(code: string) {
    return this.report.warnings.find((warning) => warning.code === code)?.message;
  }

  /** The worst output against the float model on the official runtime, with XNNPACK or without. */
  async snrDb(samples = this.samples) {
    const expected = await outputsOnLiteRt(this.source, samples);
    return Math.min(
      worstSnrDb(expected, await outputsOnLiteRt(this.model, samples, 'builtin')),
      worstSnrDb(expected, await outputsOnLiteRt(this.model, samples, 'xnnpack')),
    );
  }
}

/**
 * Quantizes to int8 on all of the uniform samples, unless the options say otherwise. The tests judge
 * the result themselves, so it is handed out whatever its verdict.
 */
export async function quantized(
  model: Uint8Array | Promise<Uint8Array>,
  { samples, ...options }: Omit<QuantizeOptions, 'output'> & { samples?: NdArray[][] } = {},
): Promise<Outcome> {
  const source = await model;
  const calibration = samples ?? (await samplesFor(source));
  const result = await quantize(source, {
    recipe: 'static_wi8_ai8',
    calibration,
    holdout: 0,
    allowDegraded: true,
    runtimeCheck: false,
    jobs: 1,
    ...options,
  });
  return new Outcome(
    source,
    calibration,
    result.model,
    result.report,
    await describeModel(result.model),
  );
}
