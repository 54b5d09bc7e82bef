// How an encoder-decoder writes: `DecodingRules` of core/run/language/transcriber.h.
import { badData } from '../source.js';
import type { Tokenizer } from '../text/tokenizer.js';
import { type Checkpoint, isFields, isWhole, kindOf, NAME, type Settings } from './checkpoint.js';

export interface DecodingRules {
  /** For each place, the tokens that may stand there. */
  prompt: number[][];
  stops: number[];
  suppressed: number[];
  suppressedFirst: number[];
}

const isIdList = (value: unknown) => Array.isArray(value) && value.every(isWhole);
const ID = kindOf<number>("a token's id", isWhole);
const IDS = kindOf<number | number[]>(
  'ids of tokens',
  (value) => isWhole(value) || isIdList(value),
);
const IDS_BY_NAME = kindOf<Record<string, number | undefined>>(
  "a token's id for each name",
  (value) => isFields(value) && isIdList(Object.values(value)),
);
const FORCED = kindOf<[number, number | null][]>(
  'a list of [place, id]',
  (value) =>
    Array.isArray(value) &&
    value.every((pair) => Array.isArray(pair) && isWhole(pair[0]) && isWhole(pair[1] ?? 0)),
);

/** Whisper's prompt goes on with the language and the task. An open language is the model's to pick. */
function forcedTokens(settings: Settings): number[][] {
  const languages = settings.get('lang_to_id', IDS_BY_NAME) ?? {};
  const tasks = settings.get('task_to_id', IDS_BY_NAME) ?? {};
  const language = settings.get('language', NAME);
  const task = settings.get('task', NAME);
  const byPlace = new Map<number, number | null | undefined>(
    settings.get('forced_decoder_ids', FORCED),
  );
  const anyLanguage = Object.values(languages).filter((id) => id !== undefined);
  if (anyLanguage.length > 0) {
    byPlace.set(1, languages[language ?? ''] ?? languages[`<|${language}|>`] ?? byPlace.get(1));
    byPlace.set(2, tasks[task ?? ''] ?? byPlace.get(2) ?? tasks.transcribe);
  }
  const first = settings.get('forced_bos_token_id', ID);
  if (first !== undefined) byPlace.set(1, first);
  const tokens: number[][] = [];
  for (let place = 1; byPlace.has(place); place++) {
    const id = byPlace.get(place) ?? undefined;
    const choices = id !== undefined ? [id] : place === 1 ? anyLanguage : [];
    if (choices.length === 0) break;
    tokens.push(choices);
  }
  return tokens;
}

export function decodingRules(checkpoint: Checkpoint, vocabulary: number): DecodingRules {
  // Older checkpoints keep these settings in config.json.
  const files = [checkpoint.settings('generation'), checkpoint.settings('config')].filter(
    (file) => file !== undefined,
  );
  const [settings = checkpoint.refuseWithout('generation', 'gives the prompt and stop tokens')] =
    files;
  const idsOf = (key: string) =>
    [files.map((file) => file.get(key, IDS)).find((ids) => ids !== undefined) ?? []].flat();
  const [start] = [...idsOf('decoder_start_token_id'), ...idsOf('bos_token_id')];
  const stops = idsOf('eos_token_id');
  if (start === undefined || stops.length === 0) {
    const key = start === undefined ? 'decoder_start_token_id' : 'eos_token_id';
    badData(`'${settings.name}' has no '${key}', which an encoder-decoder needs`);
  }
  const prompt = [[start], ...forcedTokens(settings)];
  const suppressed = idsOf('suppress_tokens').filter((id) => id < vocabulary);
  const plain = settings.get('no_timestamps_token_id', ID);
  if (plain !== undefined) {
    if (!prompt.flat().includes(plain)) prompt.push([plain]);
    // The timestamps are the tokens after it.
    for (let id = plain; id < vocabulary; id++) suppressed.push(id);
  }
  const suppressedFirst = idsOf('begin_suppress_tokens').filter((id) => id < vocabulary);
  return { prompt, stops, suppressed, suppressedFirst };
}

/** These scripts have no spaces, so each of their characters counts as a word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/gu;

/** Each token's text without case or punctuation, and with a space wherever words part. */
export function wordPieces(tokenizer: Tokenizer): string[] {
  // Decoded alone, a token would lose the space before it.
  const before = tokenizer.encode('a');
  const { length } = tokenizer.decode(before);
  return Array.from({ length: tokenizer.size }, (_, id) =>
    tokenizer
      .decode([...before, id])
      .slice(length)
      .toLowerCase()
      .replace(/[^\p{L}\p{M}\p{N}'\uFFFD]+/gu, ' ')
      // A token may hold only some of a character's bytes, and its id then stands for them.
      .replace(/\uFFFD+/g, `#${id}#`)
      .replace(UNSPACED, ' $& '),
  );
}
