// A seeded tiny decoder with KV caches, a tokenizer and prose for it, and their container.
import { buildModel, type NdArray } from 'bitpress';
import { elementCount, seededRandom } from './arrays.mjs';
import { type DecoderDesign, describeDecoder, describeEmbedder } from './decoder-graph.mjs';
import { judge } from './judge.mjs';
import { SPECIAL_TOKENS, START_ID, STOP_ID, tokenizerJson } from './texts.mjs';

export * from './texts.mjs';

export type DecoderOptions = Partial<DecoderDesign> & { seed?: number };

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
function valuesOf(name: string, shape: number[], seed: number) {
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
  if (name === 'final_norm') return fill(() => (normal() * LOGIT_DEVIATION) / Math.sqrt(width));
  return fill((at) => (0.4 + 0.4 * random()) * (at % 29 === 5 ? OUTLIER_GAIN : 1));
}

function build(describe: typeof describeDecoder, { seed = 1, ...design }: DecoderOptions) {
  const { description, weights } = describe({ ...TINY_DECODER, ...design });
  const data = weights.map(({ name, shape }) => new Uint8Array(valuesOf(name, shape, seed).buffer));
  return buildModel({ ...description, buffers: [new Uint8Array(), ...data] });
}

/** With the signatures `prefill_N` and `decode`. */
export const decoder = (options: DecoderOptions = {}) => build(describeDecoder, options);

/** What a decoder with `separateEmbedder` needs beside it. */
export const embedder = (options: DecoderOptions = {}) => build(describeEmbedder, options);

export interface ContainerParts {
  model: Uint8Array;
  embedder?: Uint8Array;
  /** The text of a tokenizer.json, or the bytes of a SentencePiece model. */
  tokenizer?: string | Uint8Array;
  context?: number;
  startId?: number;
}

/** A .litertlm file from the official builder. */
export const packContainer = (parts: ContainerParts): Promise<Uint8Array> =>
  judge('language.pack', { context: TINY_DECODER.context, stopId: STOP_ID, ...parts });

/** A container that LiteRT-LM runs: the decoder, its embedder if it is separate, and a tokenizer. */
export async function languageContainer(options: DecoderOptions = {}) {
  const { vocabulary, context, separateEmbedder } = { ...TINY_DECODER, ...options };
  return packContainer({
    model: await decoder(options),
    embedder: separateEmbedder ? await embedder(options) : undefined,
    tokenizer: tokenizerJson({ vocabulary }),
    context,
    startId: START_ID,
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
