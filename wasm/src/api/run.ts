import { callEngine } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import type { FileInput, JobOptions, NdArray } from '../types/common.js';
import type { NamedArrays, RunOptions, Timing, TimingOptions } from '../types/run.js';

type Inputs = NdArray[] | NamedArrays;

function inputArrays(sample: Inputs, origin: string): NdArray[] {
  const isArray = (array?: Partial<NdArray>) =>
    ArrayBuffer.isView(array?.data) && Array.isArray(array.shape) && typeof array.type === 'string';
  const arrays = sample instanceof Object ? Object.values(sample) : undefined;
  if (arrays?.every(isArray)) return arrays;
  throw new BitpressError(
    'bad-data',
    `The inputs of ${origin} must be { type, shape, data } arrays`,
  );
}

function requestFor(model: FileInput, samples: Inputs[], options: object) {
  if (!Array.isArray(samples))
    throw new BitpressError('bad-argument', 'The samples must be a list');
  return {
    files: { model },
    samples: samples.map((sample, index) => {
      const origin = `sample ${index}`;
      return { subgraph: 0, inputs: inputArrays(sample, origin), origin };
    }),
    options: {
      ...options,
      inputNames: samples.map((sample) => (Array.isArray(sample) ? null : Object.keys(sample))),
    },
  };
}

/**
 * Runs a model as it is stored, once for each sample; variables carry over from one to the next.
 * A sample that lists its inputs in order gets a list back, and one that names them gets names.
 * Float32 arrays are quantized for quantized inputs.
 */
export function run(
  model: FileInput,
  samples: NdArray[][],
  options?: RunOptions,
): Promise<NdArray[][]>;
export function run(
  model: FileInput,
  samples: NamedArrays[],
  options?: RunOptions,
): Promise<NamedArrays[]>;
export async function run(model: FileInput, samples: Inputs[], options: RunOptions = {}) {
  const request = requestFor(model, samples, options);
  const { result: names, arrays } = await callEngine<string[]>('run', request, options);
  return samples.map((sample, index): Inputs => {
    const results = arrays.slice(index * names.length, (index + 1) * names.length);
    if (Array.isArray(sample)) return results;
    return Object.fromEntries(results.map((array, position) => [names[position] ?? '', array]));
  });
}

/** Times inference alone in Bitpress's interpreter, as a whole and op by op. */
export async function timeInference(
  model: FileInput,
  sample: Inputs,
  options: TimingOptions = {},
): Promise<Timing> {
  return (await callEngine<Timing>('timeInference', requestFor(model, [sample], options), options))
    .result;
}

/** The ops that the interpreter runs: builtins by name, and custom ops by their code. */
export async function runnableOps(options: JobOptions = {}): Promise<string[]> {
  return (await callEngine<string[]>('runnableOps', {}, options)).result;
}
