// The start and stop tokens that the runtime takes from a container's or a bundle's metadata. That
// is LiteRT-LM's LlmMetadata message, or the LlmParameters that MediaPipe's bundler writes.
import { PbfReader } from 'pbf';
import { BitpressError } from '../../errors.js';
import type { Tokenizer } from './tokenizer.js';

const METADATA = { startToken: 1, stopTokens: 2 };
const TOKEN = { ids: 1, text: 2 };
const PARAMETERS = { startId: 4, stopTokens: 5, startToken: 6, normalizations: 7 };
const BYTES_TO_UNICODE = 1;
const LENGTH_DELIMITED = 2;

interface Tokens {
  start: number[];
  stops: number[][];
  mapsBytes?: boolean;
}

type IdsOf = (text: string) => number[];

function readMetadata(pbf: PbfReader, idsOf: IdsOf): Tokens {
  const readIds = (field: number, ids: number[]) => void (field === 1 && pbf.readPackedVarint(ids));
  const readToken = (field: number, ids: number[]) => {
    if (field === TOKEN.ids) pbf.readMessage(readIds, ids);
    if (field === TOKEN.text) ids.push(...idsOf(pbf.readString()));
  };
  const readField = (field: number, tokens: Tokens) => {
    if (field === METADATA.startToken) tokens.start = pbf.readMessage(readToken, []);
    if (field === METADATA.stopTokens) tokens.stops.push(pbf.readMessage(readToken, []));
  };
  return pbf.readFields(readField, { start: [], stops: [] });
}

function readParameters(pbf: PbfReader, idsOf: IdsOf): Tokens {
  const readField = (field: number, tokens: Tokens) => {
    if (field === PARAMETERS.startId) tokens.start = [pbf.readVarint()];
    if (field === PARAMETERS.startToken) tokens.start = idsOf(pbf.readString());
    if (field === PARAMETERS.stopTokens) tokens.stops.push(idsOf(pbf.readString()));
    if (field === PARAMETERS.normalizations)
      tokens.mapsBytes = pbf.readPackedVarint([]).includes(BYTES_TO_UNICODE) || tokens.mapsBytes;
  };
  return pbf.readFields(readField, { start: [], stops: [] });
}

/** The bundler demands stop tokens, which are text. In LlmMetadata that field is a number. */
function isParameters(metadata: Uint8Array) {
  const pbf = new PbfReader(metadata);
  let found = false;
  pbf.readFields((field) => {
    found ||= field === PARAMETERS.stopTokens && pbf.type === LENGTH_DELIMITED;
  }, null);
  return found;
}

/**
 * A vocabulary of GPT-2's kind spells each byte as one visible character. Bytes that are visible in
 * Latin-1 stand for themselves, and the others get the characters from U+0100 on, in order.
 */
function overBytes(tokenizer: Tokenizer): Tokenizer {
  let next = 0x100;
  const characters = Array.from({ length: 256 }, (_, byte) => {
    const isVisible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);
    return String.fromCharCode(isVisible ? byte : next++);
  });
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
  const bytesOf = (character: string) =>
    characters.includes(character) ? characters.indexOf(character) : [...encoder.encode(character)];
  return {
    ...tokenizer,
    encode: (text) =>
      tokenizer.encode(Array.from(encoder.encode(text), (byte) => characters[byte]).join('')),
    decode: (ids) => decoder.decode(Uint8Array.from([...tokenizer.decode(ids)].flatMap(bytesOf))),
  };
}

/** `title` names the metadata in messages. */
export function withContainerTokens(
  tokenizer: Tokenizer,
  metadata: Uint8Array,
  title: string,
): Tokenizer {
  const idsOf = (text: string) => {
    const id = tokenizer.idOf(text);
    return id === undefined ? tokenizer.encode(text) : [id];
  };
  let tokens;
  try {
    const read = isParameters(metadata) ? readParameters : readMetadata;
    tokens = read(new PbfReader(metadata), idsOf);
  } catch {
    throw new BitpressError('malformed', `${title} is damaged`);
  }
  const { start, stops, mapsBytes } = tokens;
  const stopIds = [...tokenizer.stopIds, ...stops.filter((ids) => ids.length === 1).flat()];
  // Where the metadata names no start token there is none, whatever the tokenizer says.
  return { ...(mapsBytes ? overBytes(tokenizer) : tokenizer), prefix: start, stopIds };
}
