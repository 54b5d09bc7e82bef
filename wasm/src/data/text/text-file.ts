// Files of prose, of JSON records and of table rows with a text, read a piece at a time.
import { isValue } from '../csv-rows.js';
import { parseJson } from '../json.js';
import { checkLimit, LIMITS } from '../limits.js';
import { foldedName } from '../names.js';
import {
  badData,
  type DataFile,
  decodeText,
  encodingOf,
  quoteAll,
  readRange,
  readWhole,
  refuseEncoding,
  withReader,
} from '../source.js';
import { isPhrase, isTextField, usualTextFields } from './text-fields.js';
import type { TextColumns, TextTable } from './text-table.js';

const PIECE_BYTES = 2 ** 16;

/** `records` is JSON Lines, and `list` one JSON list. */
type LinesFile = TextColumns & { file: DataFile; form: 'prose' | 'records' | 'list' };

export type TextFile = LinesFile | { file: DataFile; form: 'table'; table: TextTable };

/** A line of prose, a record or a table's row. */
export interface Entry {
  text: string;
  /** The second text of a pair. */
  pair?: string;
  /** Such as "line 7". */
  place: string;
  label?: unknown;
  /** The fields of a record that hold more text, which is not read. */
  unread?: string[];
}

/** With every line end as LF. */
function* piecesOf(file: DataFile): Generator<string, void> {
  const reader = file.open();
  try {
    let decoder: TextDecoder | undefined;
    let followsReturn = false;
    for (let offset = 0; offset < reader.size; offset += PIECE_BYTES) {
      const size = Math.min(PIECE_BYTES, reader.size - offset);
      const bytes = readRange(reader, offset, size, file.name);
      decoder ??= new TextDecoder(encodingOf(bytes), { fatal: true });
      let text;
      try {
        text = decoder.decode(bytes, { stream: offset + size < reader.size });
      } catch {
        return refuseEncoding(file.name);
      }
      if (text.includes('\0')) refuseEncoding(file.name);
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

/** The names of the one or two fields that hold a record's text. */
function textFieldsOf(record: object, { columns }: LinesFile): string[] | undefined {
  if (columns) return columns;
  const names = Object.keys(record);
  if (Array.isArray(record)) return names;
  return usualTextFields(names)?.map((at) => names[at]);
}

function entryOf(stored: unknown, place: string, source: LinesFile): Entry {
  const record: Record<string, unknown> =
    typeof stored === 'string' ? { text: stored } : Object(stored);
  const names = Object.keys(record);
  const valueOf = (name: string) =>
    record[names.find((own) => foldedName(own) === foldedName(name)) ?? name];
  const fields = textFieldsOf(record, source) ?? ['text'];
  const values = fields.map(valueOf);
  const lacking = fields.filter((_, at) => typeof values[at] !== 'string' && values[at] !== null);
  if (lacking.length > 0 || fields.length > 2) {
    badData(
      (lacking.length > 0
        ? `There is no string, and no field ${quoteAll(lacking)} with one,`
        : `There are ${fields.length} texts`) +
        ` in ${place} of '${source.file.name}'. Name the field that holds the text, or the two ` +
        'of a pair, with --columns (columns).',
    );
  }
  const [text = '', pair] = (values as (string | null)[]).map((own) =>
    own?.replace(/\r\n?/g, '\n'),
  );
  const labelField = source.labelColumn ?? 'label';
  const used = [...fields, labelField].map(foldedName);
  const holdsText = (value: unknown) => typeof value === 'string' && isPhrase(value);
  const unread = names.filter(
    (name) => !used.includes(foldedName(name)) && holdsText(record[name]),
  );
  return { text, pair, place, label: valueOf(labelField), unread: source.columns ? [] : unread };
}

function* recordsOf(source: LinesFile): Generator<Entry, void> {
  const { file, form } = source;
  if (form === 'list') {
    const bytes = readWhole(file);
    const json = decodeText(bytes, file.name, encodingOf(bytes), true);
    const list = parseJson(json, `'${file.name}'`) as unknown[];
    for (const [at, record] of list.entries()) yield entryOf(record, `record ${at + 1}`, source);
    return;
  }
  for (const { text, place } of linesOf(file)) {
    yield entryOf(parseJson(text, `The record on ${place} of '${file.name}'`), place, source);
  }
}

/** The lines, records or rows that are not blank. */
export function* entriesOf(source: TextFile): Generator<Entry, void> {
  if (source.form === 'table') return yield* source.table.entries();
  if (source.form === 'prose') return yield* linesOf(source.file);
  for (const entry of recordsOf(source)) if (entry.text.trim() || entry.pair?.trim()) yield entry;
}

/** All of the files as one text, with an empty line between files and between records. */
export function* runningText(sources: TextFile[]): Generator<string, void> {
  let gap = '';
  for (const source of sources) {
    if (source.form === 'prose') {
      yield gap;
      yield* piecesOf(source.file);
    } else {
      for (const { text, pair } of entriesOf(source)) {
        yield gap + text + (pair ? `\n${pair}` : '');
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

/**
 * A table of token ids has many numbers to a row, and one of texts only an index and a label.
 * The bytes are decoded leniently, since a table of numbers may be in any encoding.
 */
function isTextTable(file: DataFile, namesInput: (name: string) => boolean): boolean {
  const bytes = withReader(file, (reader) =>
    readRange(reader, 0, Math.min(reader.size, PIECE_BYTES), file.name),
  );
  const [first = [], ...rest] = decodeText(bytes, file.name)
    .split(/[\r\n]+/)
    .filter((line) => line.trim() && !line.startsWith('# '))
    .map((line) => line.split(/[\s,;|"]+/).filter(Boolean));
  if (first.some(namesInput)) return false;
  const cells = rest.length > 0 ? rest.flat() : first;
  const words = cells.filter((cell) => !isValue(cell)).length;
  return words > 0 && (3 * words >= cells.length || first.some(isTextField));
}

/** Excel saves a table as .txt with tabs, and so do many data sets. Prose has them only to indent. */
function hasTabbedColumns(head: string): boolean {
  const lines = head.split('\n').filter((line) => line.trim());
  return (
    lines.length > 1 && 2 * lines.filter((line) => line.trim().includes('\t')).length > lines.length
  );
}

const FIELD_WITH_TEXT = /"([^"\n]{1,200})"\s*:\s*("|null)/g;
const FIELD_WITH_NUMBERS = /"([^"\n]{1,200})"\s*:\s*\[[\s[]*[-\d]/g;

/**
 * The form of the text that a file holds, if it is text and not numbers. A field or heading for
 * which `namesInput` holds has token ids ready, which count for more than the text beside them.
 */
export function textForm(
  file: DataFile,
  named: 'json' | 'jsonl' | 'csv' | undefined,
  namesInput: (name: string) => boolean,
  columns: string[] = [],
): TextFile['form'] | undefined {
  if (named === 'csv') return isTextTable(file, namesInput) ? 'table' : undefined;
  const [head = ''] = piecesOf(file);
  const fieldsIn = (json: string, pattern: RegExp) =>
    [...json.matchAll(pattern)].map(([, name]) => name);
  const hasText = (json: string) =>
    fieldsIn(json, FIELD_WITH_TEXT).some((name) => isTextField(name) || columns.includes(name));
  const ofNumbers = /^\s*[[{]/.test(head) ? fieldsIn(head, FIELD_WITH_NUMBERS) : [];
  if (ofNumbers.some(namesInput)) return undefined;
  const startsRecord = hasText(/^\s*\{.*/.exec(head)?.[0] ?? '');
  if (!named) {
    if (startsRecord) return 'records';
    if (!isProse(head)) return undefined;
    return hasTabbedColumns(head) ? 'table' : 'prose';
  }
  if (named === 'jsonl' && /^\s*\[\s*".*\]\s*\n\s*\[/.test(head)) return 'records';
  if (/^\s*\[[\s[]*"/.test(head) || (/^\s*\[\s*\{/.test(head) && hasText(head))) return 'list';
  // Records without numbers can only be meant as text, and reading them says what they lack.
  const lacksNumbers = named === 'jsonl' && /^\s*\{/.test(head) && ofNumbers.length === 0;
  return startsRecord || lacksNumbers || /^\s*"/.test(head) ? 'records' : undefined;
}
