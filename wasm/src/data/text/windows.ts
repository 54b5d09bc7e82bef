// Cuts running text into windows of tokens. Of a long text, only the windows are tokenized.
import { spreadPlaces } from '../spread.js';
import { runningText, type TextFile } from './text-file.js';
import type { Tokenizer } from './tokenizer.js';

/** About twice the usual: with fewer for each token that is wanted, all the text is tokenized. */
const CHARACTERS_PER_TOKEN = 8;

/** Cuts before the space that starts a word, where tokenizers cut too. */
function cutNear(text: string, start: number, size: number): number {
  const end = start + size;
  for (let at = end; at > start; at--) {
    if (text[at] === ' ' && /\S\s\S/.test(text.slice(at - 1, at + 2))) return at;
  }
  return /[\udc00-\udfff]/.test(text[end]) ? end + 1 : end;
}

function* chunksOf(texts: TextFile[], size: number): Generator<string, void> {
  let held = '';
  for (const piece of runningText(texts)) {
    held += piece;
    let start = 0;
    while (held.length - start > size + 1) {
      yield held.slice(start, (start = cutNear(held, start, size)));
    }
    held = held.slice(start);
  }
  yield held;
}

/** Some tokenizers put a space before a text, so a chunk that goes on must not bring its own. */
function chunkEncoder({ encode }: Tokenizer) {
  const addsSpace = String(encode('a a')) === String([encode('a'), encode('a')]);
  return (chunk: string) => encode(addsSpace ? chunk.replace(/^ (?=\S)/, '') : chunk);
}

/** At most `most` runs of `length` tokens, evenly spread. The text's last may be shorter. */
export function windowsOf(texts: TextFile[], tokenizer: Tokenizer, length: number, most: number) {
  let characters = 0;
  for (const piece of runningText(texts)) characters += piece.length;
  const stretch = characters / most;
  const skips = stretch > CHARACTERS_PER_TOKEN * length;
  const encode = chunkEncoder(tokenizer);
  const windows: number[][] = [];
  let pending: number[] = [];
  let position = 0;
  for (const chunk of chunksOf(texts, Math.max(2 * length, 64))) {
    position += chunk.length;
    if (skips && position <= windows.length * stretch) continue;
    pending.push(...encode(chunk));
    while (pending.length >= length) {
      windows.push(pending.splice(0, length));
      if (skips) pending = [];
    }
    if (skips && windows.length === most) break;
  }
  if (pending.length > 0 && windows.length < most) windows.push(pending);
  return spreadPlaces(most, windows.length).map((place) => windows[place]);
}
