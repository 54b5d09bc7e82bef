// The task in which a language model writes the text that it is then fitted to.
import { goldenFraction } from '../jobs/holdout.js';
import { chatOpening } from '../data/text/chat-template.js';
import { hasTokenizer, openTokenizer } from '../data/text/tokenizer.js';
import type { PostedFile } from '../engine/protocol.js';
import type { Core } from './core.js';
import { heldIfSmall, textModel } from './text-model.js';

/** Many short passages take less memory and time to write than a few long ones. */
const PASSAGES = { count: 128, tokens: 128 };

/** Tokenizers number their special tokens and single bytes first, and then the common words. */
const FIRST_WORDS = { from: 0.01, to: 0.1 };

/** Windows of token ids. Undefined for a model that is no decoder. */
export async function writeOwnText(
  core: Core,
  files: { model: PostedFile; tokenizer?: PostedFile },
  count = PASSAGES.count,
): Promise<Int32Array[] | undefined> {
  const places = textModel(core, files.model, files.tokenizer);
  const { language } = places.ports;
  if (!language) return undefined;
  const length = Math.min(PASSAGES.tokens, language.context);
  const tokenizer = hasTokenizer(places) ? await openTokenizer(places, 'The prompt') : undefined;
  const prefix = tokenizer?.prefix ?? [];
  const chat = [...prefix, ...(tokenizer?.encode(await chatOpening(places)) ?? [])];
  const canChat = chat.length > prefix.length && chat.length <= length / 2;

  // A model that is given the opening of a user's turn writes a question, and then its answer. Every
  // second passage is plain text instead, which starts from one word.
  const prompts = Array.from({ length: count }, (_, at) => {
    const share = FIRST_WORDS.from + (FIRST_WORDS.to - FIRST_WORDS.from) * goldenFraction(at);
    return canChat && at % 2 === 0 ? chat : [...prefix, Math.floor(share * language.vocabulary)];
  });
  const { result } = core.call('generate', {
    files: { model: heldIfSmall(core, files.model) },
    options: JSON.stringify({ prompts, length, draws: true }),
  });
  return result.map((ids, at) => Int32Array.from([...prompts[at], ...ids].slice(0, length)));
}
