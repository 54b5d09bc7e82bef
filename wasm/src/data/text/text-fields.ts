// Which fields of a record, or columns of a table, hold the text.
import { foldedName } from '../names.js';

/** As Hugging Face's tokenizers, GLUE and the retrieval data sets name them. */
const PAIRS = [
  ['text', 'text_pair'],
  ['query', 'passage'],
  ['query', 'document'],
  ['question', 'passage'],
  ['question', 'context'],
  ['question', 'sentence'],
  ['question1', 'question2'],
  ['sentence1', 'sentence2'],
  ['premise', 'hypothesis'],
];
const SINGLES = [['text'], ['sentence']];
const USUAL = [...PAIRS, ...SINGLES];

export const isTextField = (name: string) => USUAL.some((own) => own.includes(foldedName(name)));

/** The places of the one or two texts among the names, if those are the usual ones. */
export function usualTextFields(names: string[]): number[] | undefined {
  const folded = names.map(foldedName);
  return USUAL.map((own) => own.map((name) => folded.indexOf(name))).find(
    (places) => !places.includes(-1),
  );
}

/** Several words, unlike a class name, an id or a date. Some scripts put no spaces between them. */
export const isPhrase = (text: string) =>
  (/\s/.test(text.trim()) && /\p{L}{2}/u.test(text)) ||
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{5}/u.test(text);
