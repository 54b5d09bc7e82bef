// Generated prose, and tokenizers for it.
import { seededRandom } from './arrays.mjs';

export const SPECIAL_TOKENS = ['<pad>', '<s>', '</s>'];
export const START_ID = 1;
export const STOP_ID = 2;

const SYLLABLES = [...'bdfgklmnprstvz'].flatMap((first) => [...'aeiou'].map((v) => first + v));

/** Sentences of made-up words, the first syllables more often than the last, a paragraph a line. */
export function prose(words, seed = 1) {
  const random = seededRandom(seed);
  const syllable = () => SYLLABLES[Math.floor(SYLLABLES.length * random() ** 2)];
  const word = () => Array.from({ length: 1 + 3 * random() }, syllable).join('');
  const gap = (chance = random()) => (chance < 0.03 ? '.\n' : chance < 0.12 ? '. ' : ' ');
  return `${Array.from({ length: words - 1 }, () => word() + gap()).join('')}${word()}.\n`;
}

/** The characters that stand for bytes in a byte-level vocabulary. */
function byteCharacters() {
  let spare = 256;
  const isShown = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) =>
    String.fromCharCode(isShown(byte) ? byte : spare++),
  );
}

/** A byte-level BPE that knows the syllables of `prose`, and starts a text with `<s>`. */
export function tokenizerJson({ vocabulary = 384, start = true } = {}) {
  const base = [...SPECIAL_TOKENS, ...byteCharacters()];
  const merges = [
    ...SYLLABLES.map((syllable) => [...syllable]),
    ...['Ġ', ...SYLLABLES].flatMap((first) => SYLLABLES.map((second) => [first, second])),
  ].slice(0, vocabulary - base.length);
  const tokens = [...base, ...merges.map((pair) => pair.join(''))];
  while (tokens.length < vocabulary) tokens.push(`<unused${tokens.length}>`);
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
export function wordPieceJson() {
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
function framing(tokens, first, ...last) {
  const text = (id) => ({ Sequence: { id, type_id: 0 } });
  const special = (id) => ({ SpecialToken: { id, type_id: 0 } });
  const single = [special(first), text('A'), ...last.map(special)];
  const entry = (id) => [id, { id, ids: [tokens.indexOf(id)], tokens: [id] }];
  return {
    type: 'TemplateProcessing',
    single,
    pair: [...single, text('B')],
    special_tokens: Object.fromEntries([first, ...last].map(entry)),
  };
}

function jsonOf(tokens, special, parts) {
  const plain = { single_word: false, lstrip: false, rstrip: false, normalized: false };
  return JSON.stringify({
    version: '1.0',
    added_tokens: special.map((content, id) => ({ id, content, special: true, ...plain })),
    ...parts,
    model: { ...parts.model, vocab: Object.fromEntries(tokens.map((token, id) => [token, id])) },
  });
}
