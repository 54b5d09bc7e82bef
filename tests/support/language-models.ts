// A seeded tiny decoder with KV caches, a tokenizer and prose for it, and their container.
import { buildModel, type NdArray } from 'bitpress';
import { elementCount, seededRandom } from './arrays.mjs';
import { type DecoderDesign, describeDecoder, describeEmbedder } from './decoder-graph.mjs';
import { judge } from './judge.mjs';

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

export const START_ID = 1;
export const STOP_ID = 2;
const SPECIAL_TOKENS = ['<pad>', '<s>', '</s>'];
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

const SYLLABLES = [...'bdfgklmnprstvz'].flatMap((first) => [...'aeiou'].map((v) => first + v));

/** Sentences of made-up words, the first syllables more often than the last, a paragraph a line. */
export function prose(words: number, seed = 1): string {
  const random = seededRandom(seed);
  const syllable = () => SYLLABLES[Math.floor(SYLLABLES.length * random() ** 2)];
  const word = () => Array.from({ length: 1 + 3 * random() }, syllable).join('');
  const gap = (chance = random()) => (chance < 0.03 ? '.\n' : chance < 0.12 ? '. ' : ' ');
  return `${Array.from({ length: words - 1 }, () => word() + gap()).join('')}${word()}.\n`;
}

/** The characters that stand for bytes in a byte-level vocabulary. */
function byteCharacters() {
  let spare = 256;
  const isShown = (byte: number) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) =>
    String.fromCharCode(isShown(byte) ? byte : spare++),
  );
}

/** A byte-level BPE that knows the syllables of `prose`, and starts a text with `<s>`. */
export function tokenizerJson({ vocabulary = TINY_DECODER.vocabulary, start = true } = {}): string {
  const base = [...SPECIAL_TOKENS, ...byteCharacters()];
  const merges = [
    ...SYLLABLES.map((syllable) => [...syllable]),
    ...['Ġ', ...SYLLABLES].flatMap((first) => SYLLABLES.map((second) => [first, second])),
  ].slice(0, vocabulary - base.length);
  const tokens = [...base, ...merges.map((pair) => pair.join(''))];
  const byteLevel = {
    type: 'ByteLevel',
    add_prefix_space: false,
    trim_offsets: true,
    use_regex: true,
  };
  return jsonOf(tokens, SPECIAL_TOKENS, {
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: start ? framing(tokens, '<s>') : byteLevel,
    decoder: byteLevel,
    model: { type: 'BPE', merges },
  });
}

/** BERT's kind of tokenizer, for the syllables of `prose`. */
export function wordPieceJson(): string {
  const special = ['[PAD]', '[UNK]', '[CLS]', '[SEP]'];
  const tokens = [...special, '.', ',', ...SYLLABLES.flatMap((own) => [own, `##${own}`])];
  const cleaning = { clean_text: true, handle_chinese_chars: true, strip_accents: null };
  return jsonOf(tokens, special, {
    normalizer: { type: 'BertNormalizer', lowercase: true, ...cleaning },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: framing(tokens, '[CLS]', '[SEP]'),
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
    },
  });
}

/** The post-processor that puts `first` before a text, and any `last` after it. */
function framing(tokens: string[], first: string, ...last: string[]) {
  const text = (id: string) => ({ Sequence: { id, type_id: 0 } });
  const special = (id: string) => ({ SpecialToken: { id, type_id: 0 } });
  const single = [special(first), text('A'), ...last.map(special)];
  const entry = (id: string) => [id, { id, ids: [tokens.indexOf(id)], tokens: [id] }];
  return {
    type: 'TemplateProcessing',
    single,
    pair: [...single, text('B')],
    special_tokens: Object.fromEntries([first, ...last].map(entry)),
  };
}

function jsonOf(
  tokens: string[],
  special: string[],
  parts: { model: object; [key: string]: unknown },
) {
  const plain = { single_word: false, lstrip: false, rstrip: false, normalized: false };
  return JSON.stringify({
    version: '1.0',
    added_tokens: special.map((content, id) => ({ id, content, special: true, ...plain })),
    ...parts,
    model: { ...parts.model, vocab: Object.fromEntries(tokens.map((token, id) => [token, id])) },
  });
}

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
