// A seeded tiny decoder with KV caches, a tokenizer and prose for it, and their container.
import { buildModel, type NdArray } from 'bitpress';
import { elementCount, seededRandom } from './arrays.mjs';
import {
  type DecoderDesign,
  describeDecoder,
  describeEmbedder,
  describePerLayerEmbedder,
  statesOf,
} from './decoder-graph.mjs';
import { judge } from './judge.mjs';
import { SPECIAL_TOKENS, START_ID, STOP_ID, tokenizerJson } from './texts.mjs';

export * from './texts.mjs';

export type DecoderOptions = Partial<DecoderDesign> & { seed?: number; logitDeviation?: number };

export const TINY_DECODER: DecoderDesign = {
  width: 64,
  hidden: 128,
  layers: 2,
  heads: 4,
  kvHeads: 2,
  vocabulary: 384,
  context: 64,
  prefill: [16],
  tied: true,
  spelledOutNorms: false,
  separateEmbedder: false,
};

/** Makes the next token's distribution peaked, as a trained model's is. */
const LOGIT_DEVIATION = 4;
const OUTLIER_GAIN = 6;

/** By the weight's name alone, so that every form of one design computes the same function. */
function valuesOf(name: string, shape: number[], seed: number, logitDeviation: number) {
  const random = seededRandom(
    [...name].reduce((sum, c) => (31 * sum + c.charCodeAt(0)) % 1e9, seed),
  );
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const width = shape.at(-1)!;
  const fill = (value: (at: number) => number) =>
    Float32Array.from({ length: elementCount(shape) }, (_, at) => value(at));
  if (name === 'embedding' || name === 'head') return fill(normal);
  if (shape.length === 2) return fill(() => normal() / Math.sqrt(width));
  // Mixed signs keep a tied model from predicting the token that it was given.
  if (name === 'final_norm') return fill(() => (normal() * logitDeviation) / Math.sqrt(width));
  return fill((at) => (0.4 + 0.4 * random()) * (at % 29 === 5 ? OUTLIER_GAIN : 1));
}

function build(describe: typeof describeDecoder, options: DecoderOptions) {
  const { seed = 1, logitDeviation = LOGIT_DEVIATION, ...design } = options;
  const { description, weights } = describe({ ...TINY_DECODER, ...design });
  const data = weights.map(
    ({ name, shape }) => new Uint8Array(valuesOf(name, shape, seed, logitDeviation).buffer),
  );
  return buildModel({ ...description, buffers: [new Uint8Array(), ...data] });
}

/** With the signatures `prefill_N` and `decode`. */
export const decoder = (options: DecoderOptions = {}) => build(describeDecoder, options);

/** What a decoder with `separateEmbedder` needs beside it. */
export const embedder = (options: DecoderOptions = {}) => build(describeEmbedder, options);

export interface ContainerParts {
  model: Uint8Array;
  embedder?: Uint8Array;
  perLayerEmbedder?: Uint8Array;
  /** An ExecutorMetadata message as text. */
  executor?: string;
  /** The text of a tokenizer.json, or the bytes of a SentencePiece model. */
  tokenizer?: string | Uint8Array;
  context?: number;
  startId?: number;
  /** The fields of LlmMetadata that hold a chat template, as text. */
  template?: string;
}

/** A .litertlm file from the official builder. */
export const packContainer = (parts: ContainerParts): Promise<Uint8Array> =>
  judge('language.pack', { context: TINY_DECODER.context, stopId: STOP_ID, ...parts });

/** Tells LiteRT-LM what each state is, and how far the local mask reaches. */
function executorMetadata(design: DecoderDesign) {
  const { layers, context, ring, window } = design;
  const states = Array.from({ length: layers }, (_, layer) => statesOf(design, layer)).flat();
  const buffers = (states as [string, number[]][]).map(([name, shape]) => {
    const ports = ['prefill_input', 'prefill_output', 'decode_input', 'decode_output'];
    const names = ports.map((port) => `${port}_name: "${name}"`).join(' ');
    const axis = name.includes('_k_') ? 2 : name.includes('_v_') ? 3 : undefined;
    if (!axis) return `state_buffers { ${names} type: TYPE_LINEAR_ATTENTION }`;
    const isGlobal = shape[axis] === context;
    const type = `TYPE_${isGlobal ? 'GLOBAL' : 'LOCAL'}_${axis === 2 ? 'KEY' : 'VALUE'}_CACHE`;
    const least = isGlobal ? '' : `minimum_sequence_length: ${window}`;
    const sizes = `sequence_axis: ${axis} maximum_sequence_length: ${shape[axis]} ${least}`;
    return `state_buffers { ${names} type: ${type} ${sizes} }`;
  });
  const masks = ring ? `attention_mask_settings { sliding_window_size: ${window} }` : '';
  return `llm_executor_metadata { ${buffers.join(' ')} ${masks} }`;
}

/** A container that LiteRT-LM runs: the decoder, any embedders of its own, and a tokenizer. */
export async function languageContainer(options: DecoderOptions = {}, { start = true } = {}) {
  const design = { ...TINY_DECODER, ...options };
  const { vocabulary, context, separateEmbedder, perLayer, mixer, ring } = design;
  return packContainer({
    model: await decoder(options),
    embedder: separateEmbedder ? await embedder(options) : undefined,
    perLayerEmbedder: perLayer ? await build(describePerLayerEmbedder, options) : undefined,
    executor: mixer || ring ? executorMetadata(design) : undefined,
    tokenizer: tokenizerJson({ vocabulary }),
    context,
    startId: start ? START_ID : undefined,
  });
}

/** Windows of token ids as [count, length], the low ids more often than the high ones. */
export function tokenWindows(
  count: number,
  length: number,
  { seed = 1, vocabulary = TINY_DECODER.vocabulary } = {},
): NdArray<Int32Array> {
  const random = seededRandom(seed);
  const first = SPECIAL_TOKENS.length;
  const data = Int32Array.from({ length: count * length }, (_, at) =>
    at % length ? first + (vocabulary - first) * random() ** 2 : START_ID,
  );
  return { type: 'int32', shape: [count, length], data };
}
