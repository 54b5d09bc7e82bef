// Opens a tokenizer file, or the one in a .litertlm container or a .task bundle.
import { BitpressError, messageOf } from '../../errors.js';
import type { ModelInterface, SectionInfo } from '../../types/inspection.js';
import { checkLimit, LIMITS } from '../limits.js';
import { badData, type DataFile, decodeText, readRange, readWhole, withReader } from '../source.js';
import type { PairTemplate } from './pairs.js';

export interface Tokenizer {
  /** One more than its highest id. */
  size: number;
  /** Adds no special tokens. */
  encode(text: string): number[];
  /** Leaves special tokens out. */
  decode(ids: number[]): string;
  idOf(token: string): number | undefined;
  /** The special tokens before and after a text. */
  prefix: number[];
  suffix: number[];
  /** Absent where the file does not say how two texts are joined. */
  pairTemplate?: PairTemplate;
  /** Of a SentencePiece model, whose ids the model's own code may renumber. */
  pieces?: { hasPadding: boolean };
  /** It is made for models that read a whole text at once, as BERT does. */
  isForEncoders: boolean;
  padId: number;
  stopIds: number[];
}

export interface NamedTokenizer extends Tokenizer {
  /** For messages. */
  title: string;
}

export interface TokenizerPlaces {
  /** The caller's own, which comes before the container's. */
  given?: DataFile;
  /** The members of the bundle that the model is in. */
  bundled?: { tokenizer?: DataFile; metadata?: DataFile };
  model: DataFile;
  ports: ModelInterface;
  /** Empty for a plain .tflite file. */
  sections(): SectionInfo[];
}

const LENGTH_BYTES = 8;

/** An embedding table is often padded to a multiple of this many rows. */
const VOCABULARY_ALIGNMENT = 64;

export function readPart(model: DataFile, { offset, bytes }: { offset: number; bytes: number }) {
  checkLimit(`A section of '${model.name}' has`, bytes, 'bytes', LIMITS.wholeFileBytes);
  return withReader(model, (reader) => readRange(reader, offset, bytes, model.name));
}

async function unpack(section: Uint8Array, title: string) {
  const size = Number(new DataView(section.buffer).getBigUint64(0, true));
  checkLimit(`The ${title} unpacks to`, size, 'bytes', LIMITS.wholeFileBytes);
  const { unzlibSync } = await import('../fflate.js');
  return unzlibSync(section.subarray(LENGTH_BYTES), { out: new Uint8Array(size) });
}

async function parse(bytes: Uint8Array, title: string): Promise<Tokenizer> {
  // The first field of a SentencePiece model is a piece, whose own first field is its text.
  if (bytes[0] === 0x0a && bytes[2] === 0x0a) {
    return (await import('./sentencepiece.js')).sentencePiece(bytes);
  }
  const text = decodeText(bytes, title);
  if (!text.trimStart().startsWith('{'))
    throw new Error('a list of tokens lacks the rules for splitting text');
  const json: unknown = JSON.parse(text);
  return (await import('./hugging-face.js')).huggingFace(json);
}

async function readTokenizer({ given, bundled, model, ports }: TokenizerPlaces, title: string) {
  try {
    const file = given ?? bundled?.tokenizer;
    if (file) return await parse(readWhole(file), title);
    const place = ports.tokenizer as NonNullable<ModelInterface['tokenizer']>;
    const section = readPart(model, place);
    const isPacked = place.format === 'huggingface-zlib';
    return await parse(isPacked ? await unpack(section, title) : section, title);
  } catch (error) {
    if (error instanceof BitpressError && error.kind !== 'bad-data') throw error;
    return badData(
      `The ${title} is neither a tokenizer.json of Hugging Face nor a SentencePiece model ` +
        `(${messageOf(error).replace(/\s+/g, ' ').slice(0, 120)}). Give the model's ` +
        "tokenizer.json, which Hugging Face's save_pretrained writes",
    );
  }
}

export const hasTokenizer = ({ given, bundled, ports }: TokenizerPlaces) =>
  (given ?? bundled?.tokenizer ?? ports.tokenizer) !== undefined;

/** What names the start and stop tokens. A bundle's are pieces of its own tokenizer. */
function readMetadata({ given, bundled, model, sections }: TokenizerPlaces) {
  const file = given ? undefined : bundled?.metadata;
  if (file) return { bytes: readWhole(file), title: `'${file.name}'` };
  const section = sections().find(({ dataType }) => dataType === 'LlmMetadataProto');
  const title = `The LlmMetadata section of '${model.name}'`;
  return section && { bytes: readPart(model, section), title };
}

/** `subject` is what needs it: "The prompt". */
export async function openTokenizer(
  places: TokenizerPlaces,
  subject: string,
): Promise<NamedTokenizer> {
  const { model } = places;
  if (!hasTokenizer(places)) {
    badData(
      `${subject} is text, and the model comes with no tokenizer. Give its tokenizer.json or ` +
        'its SentencePiece model with --tokenizer (tokenizer)',
    );
  }
  const file = places.given ?? places.bundled?.tokenizer;
  const title = file ? `tokenizer '${file.name}'` : `tokenizer in '${model.name}'`;
  const tokenizer = await readTokenizer(places, title);
  const metadata = readMetadata(places);
  if (!metadata) return { ...tokenizer, title };
  const { withContainerTokens } = await import('./container-tokens.js');
  return { ...withContainerTokens(tokenizer, metadata.bytes, metadata.title), title };
}

/**
 * Models from fairseq, such as XLM-RoBERTa, put tokens of their own before SentencePiece's, which
 * shifts every id. Only tokenizer.json records that. It shows in the sizes of the vocabularies, or
 * in the name that such a file has on Hugging Face. A container's tokenizer is run as it is.
 */
export function checkNumbering(
  { given }: TokenizerPlaces,
  tokenizer: NamedTokenizer,
  known?: number,
) {
  const { pieces, size, title } = tokenizer;
  if (!given || !pieces || known === size) return;
  if (known === undefined && !given.name.endsWith('sentencepiece.bpe.model')) return;
  if (known && known > size && known % VOCABULARY_ALIGNMENT === 0 && pieces.hasPadding) return;
  const evidence = known
    ? `has ${size} tokens, but the model's vocabulary has ${known}`
    : 'is named like those of XLM-RoBERTa and other models from fairseq';
  badData(
    `The ${title} ${evidence}, so the model may number its tokens otherwise. Give the model's ` +
      'tokenizer.json with --tokenizer (tokenizer)',
  );
}

/** Refuses ids that the model has no embedding for. */
export function checkVocabulary(ids: number[], { title, size }: NamedTokenizer, known?: number) {
  const beyond = known === undefined ? undefined : ids.find((id) => id >= known);
  if (beyond === undefined) return;
  badData(
    `The ${title} is not this model's: it has ${size} tokens and gave the id ${beyond}, but the ` +
      `model's vocabulary has ${known}`,
  );
}
