// The start and stop tokens in a container's LlmMetadata, which are the ones that LiteRT-LM uses.
import { PbfReader } from 'pbf';
import { BitpressError } from '../../errors.js';
import type { Tokenizer } from './tokenizer.js';

const METADATA = { startToken: 1, stopTokens: 2 };
const TOKEN = { ids: 1, text: 2 };

export function withContainerTokens(
  tokenizer: Tokenizer,
  metadata: Uint8Array,
  name: string,
): Tokenizer {
  const pbf = new PbfReader(metadata);
  const readIds = (field: number, ids: number[]) => void (field === 1 && pbf.readPackedVarint(ids));
  const readToken = (field: number, ids: number[]) => {
    if (field === TOKEN.ids) pbf.readMessage(readIds, ids);
    if (field !== TOKEN.text) return;
    const text = pbf.readString();
    const id = tokenizer.idOf(text);
    ids.push(...(id === undefined ? tokenizer.encode(text) : [id]));
  };
  // Where the metadata names no start token there is none, whatever the tokenizer says.
  let prefix: number[] = [];
  const stops: number[][] = [];
  try {
    pbf.readFields((field) => {
      if (field === METADATA.startToken) prefix = pbf.readMessage(readToken, []);
      else if (field === METADATA.stopTokens) stops.push(pbf.readMessage(readToken, []));
    }, null);
  } catch {
    throw new BitpressError('malformed', `The LlmMetadata section of '${name}' is damaged`);
  }
  const stopIds = [...tokenizer.stopIds, ...stops.filter((ids) => ids.length === 1).flat()];
  return { ...tokenizer, prefix, stopIds };
}
