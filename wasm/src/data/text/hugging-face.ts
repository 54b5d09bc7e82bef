import { Tokenizer as Library } from '@huggingface/tokenizers';
import type { PairTemplate } from './pairs.js';
import type { Tokenizer } from './tokenizer.js';

/** Their names are in tokenizer_config.json, which few users would think to bring. */
const PAD_TOKENS = ['[PAD]', '<pad>', '<|pad|>'];
const STOP_TOKENS = ['</s>', '<eos>', '<|endoftext|>', '<|end_of_text|>', '<|im_end|>'];

/** A step of pre-tokenizing or post-processing, or a sequence of them. */
interface Step {
  type: string;
  individual_digits?: boolean;
  pretokenizers?: Step[];
  processors?: Step[];
  pair?: unknown[];
}

interface TokenizerJson {
  model?: { vocab?: unknown };
  pre_tokenizer?: Step | null;
  post_processor?: Step | null;
  padding?: { pad_id?: number } | null;
}

/** What Rust's regular expressions mean by \w. */
const WORD = '\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}';

const split = (Regex: string, behavior: string, invert: boolean) => ({
  type: 'Split',
  pattern: { Regex },
  behavior,
  invert,
});

/** The JavaScript library knows only ASCII digits and letters in these steps, unlike the original. */
function withUnicodeClasses(step: Step): Step {
  if (step.type === 'Digits')
    return split(step.individual_digits ? '\\p{N}' : '\\p{N}+', 'Isolated', false);
  if (step.type === 'Whitespace') return split(`[${WORD}]+|[^${WORD}\\s]+`, 'Removed', true);
  return { ...step, pretokenizers: step.pretokenizers?.map(withUnicodeClasses) };
}

/** The step that adds special tokens. A byte-level step beside it only changes offsets. */
function framingStep(step?: Step | null): Step | null {
  if (!step || step.type === 'ByteLevel') return null;
  return step.processors ? (step.processors.map(framingStep).find(Boolean) ?? null) : step;
}

function pairTemplateOf(library: Library, framing: Step | null): PairTemplate | undefined {
  if (framing?.type === 'TemplateProcessing' && !framing.pair) return undefined;
  const [first, second] = ['\0first', '\0second'];
  const { tokens, token_type_ids: segments } = library.post_processor?.post_process(
    [first],
    [second],
    true,
  ) ?? { tokens: [first, second], token_type_ids: [0, 1] };
  if (!tokens.includes(second)) return undefined;
  return tokens.map((token, at) => ({
    token:
      token === first ? 'first' : token === second ? 'second' : (library.token_to_id(token) ?? 0),
    // RoBERTa has one segment only, which the JavaScript library overlooks.
    segment: framing?.type === 'RobertaProcessing' ? 0 : segments[at],
  }));
}

/** From the contents of a tokenizer.json. */
export function huggingFace(contents: unknown): Tokenizer {
  const json = contents as TokenizerJson | null;
  if (!json?.model?.vocab) throw new Error('it has no vocabulary');
  const steps = {
    pre_tokenizer: json.pre_tokenizer && withUnicodeClasses(json.pre_tokenizer),
    post_processor: framingStep(json.post_processor),
  };
  const library = new Library({ ...json, ...steps }, { clean_up_tokenization_spaces: false });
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
    pairTemplate: pairTemplateOf(library, steps.post_processor),
    isForEncoders: suffix.length > 0,
    padId: json.padding?.pad_id ?? [...idsOf(PAD_TOKENS), ...stopIds, 0][0],
    stopIds,
  };
}
