import { Tokenizer as Library } from '@huggingface/tokenizers';
import type { Tokenizer } from './tokenizer.js';

/** Their names are in tokenizer_config.json, which few users would think to bring. */
const PAD_TOKENS = ['[PAD]', '<pad>', '<|pad|>'];
const STOP_TOKENS = ['</s>', '<eos>', '<|endoftext|>', '<|end_of_text|>', '<|im_end|>'];

interface TokenizerJson {
  model?: { vocab?: unknown };
  padding?: { pad_id?: number } | null;
}

/** From the contents of a tokenizer.json. */
export function huggingFace(contents: unknown): Tokenizer {
  const json = contents as TokenizerJson | null;
  if (!json?.model?.vocab) throw new Error('it has no vocabulary');
  const library = new Library(json, { clean_up_tokenization_spaces: false });
  const idsOf = (tokens: string[]) => tokens.flatMap((token) => library.token_to_id(token) ?? []);
  const marker = '\0';
  const frame = library.post_processor?.post_process([marker], null, true).tokens ?? [marker];
  const suffix = idsOf(frame.slice(frame.indexOf(marker) + 1));
  const stopIds = idsOf(STOP_TOKENS);
  return {
    size: library.model.vocab.length,
    encode: (text) => library.encode(text, { add_special_tokens: false }).ids,
    decode: (ids) => (ids.length > 0 ? library.decode(ids, { skip_special_tokens: true }) : ''),
    idOf: (token) => library.token_to_id(token),
    prefix: idsOf(frame.slice(0, frame.indexOf(marker))),
    suffix,
    isForEncoders: suffix.length > 0,
    padId: json.padding?.pad_id ?? [...idsOf(PAD_TOKENS), ...stopIds, 0][0],
    stopIds,
  };
}
