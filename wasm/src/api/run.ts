import { postFile } from '../engine/files.js';
import { callEngine, withEngine } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import { Feed } from '../jobs/feed.js';
import type { FileInput, JobOptions, NdArray } from '../types/common.js';
import type { DataInput } from '../types/data.js';
import type { NamedArrays, RunOptions, Timing, TimingOptions } from '../types/run.js';

type Inputs = NdArray[] | NamedArrays;

const isArray = (array?: Partial<NdArray>) =>
  ArrayBuffer.isView(array?.data) && Array.isArray(array.shape) && typeof array.type === 'string';

const isInputs = (sample: unknown): sample is Inputs =>
  sample instanceof Object &&
  (Array.isArray(sample) || Object.getPrototypeOf(sample) === Object.prototype) &&
  Object.values(sample).every(isArray);

function inputArrays(sample: Inputs, origin: string): NdArray[] {
  if (isInputs(sample)) return Object.values(sample);
  throw new BitpressError(
    'bad-data',
    `The inputs of ${origin} must be { type, shape, data } arrays`,
  );
}

function requestFor(model: FileInput, samples: Inputs[], options: RunOptions & TimingOptions) {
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

function runOnData(model: FileInput, data: DataInput, options: RunOptions) {
  return withEngine(options, async (engine) => {
    const feed = await Feed.openUnjudged(engine, model, data, options);
    const refs = [];
    for await (const ref of feed.refs()) refs.push(ref);
    const { kernels, tensors, dequantize } = options;
    return engine.run('runOnSamples', await postFile(model, 'model'), feed.select(refs), {
      kernels,
      tensors,
      dequantize,
    });
  });
}

/**
 * Runs a model as it is stored, once for each sample; variables carry over from one to the next.
 * A sample that lists its inputs in order gets a list back, and one that names them gets names.
 * Float32 arrays are quantized for quantized inputs. Any other data is read as `quantize` reads it,
 * and gets lists back.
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
// eslint-disable-next-line @typescript-eslint/unified-signatures -- Named samples are data too, and must match first.
export function run(model: FileInput, data: DataInput, options?: RunOptions): Promise<NdArray[][]>;
export async function run(model: FileInput, data: DataInput, options: RunOptions = {}) {
  if (!Array.isArray(data) || !data.every(isInputs)) return runOnData(model, data, options);
  const samples = data as unknown as Inputs[];
  const request = requestFor(model, samples, options);
  const { result: names, arrays } = await callEngine('run', request, options);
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
  return (await callEngine('timeInference', requestFor(model, [sample], options), options)).result;
}

/** The ops that the interpreter runs: builtins by name, and custom ops by their code. */
export async function runnableOps(options: JobOptions = {}): Promise<string[]> {
  return (await callEngine('runnableOps', {}, options)).result;
}
