// Files of prose and of JSON records with a text, read a piece at a time.
import { isValue } from '../csv-rows.js';
import { parseJson } from '../json.js';
import { checkLimit, LIMITS } from '../limits.js';
import { badData, type DataFile, encodingOf, readRange, readWholeText } from '../source.js';

const PIECE_BYTES = 2 ** 16;

export interface TextFile {
  file: DataFile;
  /** `records` is JSON Lines, and `list` one JSON list. */
  form: 'prose' | 'records' | 'list';
}

/** A line of prose, or a record. */
export interface Entry {
  text: string;
  /** Such as "line 7". */
  place: string;
  label?: unknown;
}

/** With every line end as LF. */
function* piecesOf(file: DataFile): Generator<string, void> {
  const reader = file.open();
  const notText = () => badData(`'${file.name}' is not UTF-8 text. Save it as UTF-8.`);
  try {
    let decoder: TextDecoder | undefined;
    let followsReturn = false;
    for (let offset = 0; offset < reader.size; offset += PIECE_BYTES) {
      const size = Math.min(PIECE_BYTES, reader.size - offset);
      const bytes = readRange(reader, offset, size, file.name);
      decoder ??= new TextDecoder(encodingOf(bytes), { fatal: true });
      let text;
      try {
        text = decoder.decode(bytes, { stream: true });
      } catch {
        return notText();
      }
      if (text.includes('\0')) notText();
      const rest = followsReturn && text.startsWith('\n') ? text.slice(1) : text;
      followsReturn = text.endsWith('\r');
      yield rest.replace(/\r\n?/g, '\n');
    }
  } finally {
    reader.close?.();
  }
}

/** Those that are not blank. */
function* linesOf(file: DataFile): Generator<Entry, void> {
  let held = '';
  let line = 0;
  for (const piece of piecesOf(file)) {
    const lines = piece.split('\n');
    lines[0] = held + lines[0];
    held = lines.pop() as string;
    for (const text of lines) {
      line++;
      if (text.trim()) yield { text: text.trim(), place: `line ${line}` };
    }
    const subject = `Line ${line + 1} of '${file.name}' has over`;
    checkLimit(subject, held.length, 'characters', LIMITS.tableRowBytes);
  }
  if (held.trim()) yield { text: held.trim(), place: `line ${line + 1}` };
}

function entryOf(record: unknown, place: string, { name }: DataFile): Entry {
  const { text, label } = typeof record === 'string' ? { text: record } : Object(record);
  if (typeof text === 'string') return { text: text.replace(/\r\n?/g, '\n'), place, label };
  if (text === null) return { text: '', place };
  return badData(`There is no string, and no field 'text' with one, in ${place} of '${name}'`);
}

function* recordsOf({ file, form }: TextFile): Generator<Entry, void> {
  if (form === 'list') {
    const list = parseJson(readWholeText(file), `'${file.name}'`) as unknown[];
    for (const [at, record] of list.entries()) yield entryOf(record, `record ${at + 1}`, file);
    return;
  }
  for (const { text, place } of linesOf(file)) {
    yield entryOf(parseJson(text, `The record on ${place} of '${file.name}'`), place, file);
  }
}

/** The lines or records that are not blank. */
export function* entriesOf(source: TextFile): Generator<Entry, void> {
  if (source.form === 'prose') return yield* linesOf(source.file);
  for (const entry of recordsOf(source)) if (entry.text.trim()) yield entry;
}

/** All of the files as one text, with an empty line between files and between records. */
export function* runningText(sources: TextFile[]): Generator<string, void> {
  let gap = '';
  for (const source of sources) {
    if (source.form === 'prose') {
      yield gap;
      yield* piecesOf(source.file);
    } else {
      for (const { text } of entriesOf(source)) {
        yield gap + text;
        gap = '\n\n';
      }
    }
    gap = '\n\n';
  }
}

/** Most of its lines are mostly words, as those of a table or of nested lists are not. */
function isProse(head: string): boolean {
  const rows = head
    .split('\n')
    .map((line) => line.split(/[\s,;|"[\]{}]+/).filter(Boolean))
    .filter((cells) => cells.length > 0 && !cells[0].startsWith('#'));
  const numeric = rows.filter((cells) => 2 * cells.filter(isValue).length > cells.length);
  return head.trim() !== '' && 2 * numeric.length < Math.max(rows.length, 1);
}

const STARTS_LIST_OF_TEXTS = /^\s*\[\s*("|\{[^]*?"text"\s*:\s*")/;
const LIST_OF_NUMBERS = /"\s*:\s*\[[\s[]*[-\d]/;

/**
 * The form of the text that a file holds, if it is text and not numbers. `holdsInput` tells whether
 * JSON has token ids ready, which then count for more than the text beside them.
 */
export function textForm(
  file: DataFile,
  named: 'json' | 'jsonl' | undefined,
  holdsInput: (json: string) => boolean,
): TextFile['form'] | undefined {
  const [head = ''] = piecesOf(file);
  if (holdsInput(head)) return undefined;
  const startsRecord = /^\s*\{.*"text"\s*:\s*("|null)/.test(head);
  if (!named) return startsRecord ? 'records' : isProse(head) ? 'prose' : undefined;
  if (STARTS_LIST_OF_TEXTS.test(head)) return 'list';
  // Records without numbers can only be meant as text, and reading them says what they lack.
  const lacksNumbers = named === 'jsonl' && /^\s*\{/.test(head) && !LIST_OF_NUMBERS.test(head);
  return startsRecord || lacksNumbers || /^\s*"/.test(head) ? 'records' : undefined;
}
