// Splits a text table into rows, a piece at a time, so that memory does not grow with the file.
import type { Reader } from '../worker/reader.js';
import { checkLimit, LIMITS } from './limits.js';
import { badData, type DataFile, decodeText, encodingOf, readRange } from './source.js';

const PIECE_BYTES = 2 ** 16;

/** The titles, the header and the empty margins are found among the first cells or rows. */
const HEAD = { cells: 2 ** 16, rows: 16 };

/** Of two that give as many numbers the earlier wins, as a comma may be a decimal mark. */
const DELIMITERS = [';', '\t', ',', '|', ' '];
/** Sentences hold commas more often than semicolons, and tabs hardly ever. */
const TEXT_DELIMITERS = ['\t', ';', ',', '|'];
const ROWS_TO_CHOOSE_DELIMITER = 30;

export const NUMBER = /^[+-]?(\d+\.?|\d*[.,]\d+)(e[+-]?\d+)?$/i;
/** With a spreadsheet's errors, such as #DIV/0!, which count as NaN. */
const NAMED_VALUE = /^([+-]?(nan|inf|infinity)|true|false|n\/?a|null|#n\/a|#[\w/]+[!?]|#{4,})$/i;

export const isValue = (cell: string) => NUMBER.test(cell) || NAMED_VALUE.test(cell);

export function valueOf(cell: string): number | undefined {
  if (NUMBER.test(cell)) return Number(cell.replace(',', '.'));
  if (cell !== '' && !NAMED_VALUE.test(cell)) return undefined;
  if (/inf/i.test(cell)) return cell.startsWith('-') ? -Infinity : Infinity;
  return /^(true|false)$/i.test(cell) ? Number(cell.length === 4) : NaN;
}

export interface Row {
  line: number;
  cells: string[];
  isComment?: boolean;
}

/** A run of whole rows, which can be read again alone. */
export interface Piece {
  offset: number;
  bytes: number;
  firstLine: number;
}

/**
 * A row that has numbers and does not start with '# ' is a sample with a faulty first cell. A cell
 * that is only '#' heads a column of row numbers, unless spaces separate the cells.
 */
function isComment([first, ...rest]: string[], delimiter: string): boolean {
  if (first === '#') return delimiter === ' ' || !rest.some(Boolean);
  return first.startsWith('# ') || (first.startsWith('#') && ![first, ...rest].some(isValue));
}

/** How many of the rows share the commonest count of cells, if that is more than one cell. */
function evenlySplitRows(table: string[][]): number {
  const widths = table.filter((cells) => cells.some(Boolean)).map(({ length }) => length);
  const rowsOf = (width: number) => widths.filter((own) => own === width).length;
  const most = Math.max(0, ...widths.filter((width) => width > 1).map(rowsOf));
  return most >= rowsOf(1) ? most : 0;
}

/** The length of the whole lines. A last CR is left out, since an LF may follow it. */
function wholeLines(bytes: Uint8Array<ArrayBuffer>, encoding: string): number {
  const units = encoding === 'utf-8' ? bytes : new Uint16Array(bytes.buffer, 0, bytes.length >> 1);
  const shift = encoding === 'utf-16be' ? 8 : 0;
  const end = Math.max(units.lastIndexOf(10 << shift), units.lastIndexOf(13 << shift, -2));
  return (end + 1) * units.BYTES_PER_ELEMENT;
}

export class RowReader {
  private reader?: Reader;
  private encoding = 'utf-8';
  private delimiter?: string;

  private constructor(
    private readonly file: DataFile,
    private readonly holds: 'numbers' | 'text',
    private readonly papa: Pick<typeof import('papaparse'), 'parse'>,
  ) {}

  /** A table of text has no comments, since a text may start with '#'. */
  static async open(file: DataFile, holds: 'numbers' | 'text' = 'numbers') {
    return new RowReader(file, holds, (await import('papaparse')).default);
  }

  /** The first rows, without comments. */
  head(): Row[] {
    let head: Row[] = [];
    let cells = 0;
    for (const { rows } of this.pieces()) {
      const own = rows.filter(({ isComment }) => !isComment);
      head = head.concat(own);
      cells += own.reduce((sum, row) => sum + row.cells.length, 0);
      if (cells >= HEAD.cells && head.length >= HEAD.rows) break;
    }
    return head;
  }

  /** Reads each byte once and in order, as a packed file needs it. */
  *pieces(): Generator<Piece & { rows: Row[] }> {
    const { name } = this.file;
    const reader = this.file.open();
    try {
      let held = new Uint8Array();
      for (let offset = 0, firstLine = 1; offset < reader.size;) {
        const subject = `The row on line ${firstLine} of '${name}', or its open quotation, has over`;
        checkLimit(subject, held.length, 'bytes', LIMITS.tableRowBytes);
        const more = Math.min(
          Math.max(PIECE_BYTES, held.length),
          reader.size - offset - held.length,
        );
        const bytes = new Uint8Array(held.length + more);
        bytes.set(held);
        reader.read(offset + held.length, bytes.subarray(held.length));
        held = bytes;
        if (offset === 0) this.encoding = encodingOf(bytes);
        const isLast = offset + bytes.length === reader.size;
        const size = isLast ? bytes.length : wholeLines(bytes, this.encoding);
        const text = this.textOf(bytes.subarray(0, size));
        // Titles alone do not show the delimiter.
        if (!this.delimiter && !isLast && text.split('\n', 9).length < 9 && bytes.length < 2 ** 22)
          continue;
        const { rows, lines, isOpen } = this.parse(text, firstLine);
        // It would swallow the rest of the file, unnoticed in a column of notes.
        if (isOpen && isLast) this.refuseQuotation(firstLine + lines);
        if (isOpen) continue;
        yield { offset, bytes: size, firstLine, rows };
        [held, offset, firstLine] = [bytes.subarray(size), offset + size, firstLine + lines];
      }
    } finally {
      reader.close?.();
    }
  }

  reread({ offset, bytes, firstLine }: Piece): Row[] {
    this.reader ??= this.file.open();
    const text = this.textOf(readRange(this.reader, offset, bytes, this.file.name));
    return this.parse(text, firstLine).rows;
  }

  close() {
    this.reader?.close?.();
    this.reader = undefined;
  }

  /** Among numbers, bytes that are not UTF-8 can only be in notes and headings, and do no harm. */
  private textOf(bytes: Uint8Array) {
    const isText = this.holds === 'text';
    const text = decodeText(bytes, this.file.name, this.encoding, isText).replace(/\r\n?/g, '\n');
    return isText ? text : text.replaceAll('\u2212', '-');
  }

  private split(text: string, delimiter: string, preview = 0) {
    const options = { delimiter, preview, newline: '\n' } as const;
    let { data, errors } = this.papa.parse<string[]>(text, options);
    const isStray = ({ code }: { code: string }) => code === 'InvalidQuotes';
    // Most data sets in TSV use no quoting, so a quotation mark there is a part of the text.
    if (delimiter === '\t' && errors.some(isStray)) {
      ({ data, errors } = this.papa.parse<string[]>(text, { ...options, fastMode: true }));
    }
    const table = data.map((row) => {
      const cells = row.map((cell) => cell.trim());
      return delimiter === ' ' ? cells.filter(Boolean) : cells;
    });
    const joined = errors
      .filter(isStray)
      .find(({ row = 0 }) => data.at(row)?.some((cell) => cell.includes('\n')));
    const isOpen = errors.some(({ code }) => code === 'MissingQuotes');
    return { table, isOpen, joinedRow: joined?.row };
  }

  private chooseDelimiter(text: string): string {
    const previewOf = (own: string) => this.split(text, own, ROWS_TO_CHOOSE_DELIMITER).table;
    if (this.holds === 'text') {
      const scores = TEXT_DELIMITERS.map((own) => evenlySplitRows(previewOf(own)));
      const best = Math.max(...scores);
      if (best > 0) return TEXT_DELIMITERS[scores.indexOf(best)];
      // A single column may hold any mark but the delimiter that the file's name promises.
      return /\.csv$/i.test(this.file.name) ? ',' : '\t';
    }
    const previews = DELIMITERS.map((own) => previewOf(own).flat());
    const hasValues = previews.some((cells) => cells.some(isValue));
    // Spaces lie within names too, so without numbers they are the last resort.
    const scores = previews.map((cells) => (hasValues ? cells.filter(isValue) : cells).length);
    if (!hasValues) scores.pop();
    return DELIMITERS[scores.indexOf(Math.max(...scores))];
  }

  private parse(text: string, firstLine: number) {
    if (text === '') return { rows: [], lines: 0, isOpen: false };
    const delimiter = (this.delimiter ??= this.chooseDelimiter(text));
    const { table, isOpen, joinedRow } = this.split(text, delimiter);
    // The rows up to the next quotation mark would vanish into one cell.
    if (joinedRow !== undefined) this.refuseQuotation(firstLine + joinedRow);
    const rows = table.flatMap((cells, index): Row[] => {
      if (!cells.some(Boolean)) return [];
      const line = firstLine + index;
      return [{ line, cells, isComment: this.holds === 'numbers' && isComment(cells, delimiter) }];
    });
    return { rows, lines: table.length - 1, isOpen };
  }

  private refuseQuotation(line: number): never {
    return badData(
      `'${this.file.name}' has a quotation mark on line ${line} that is never closed at the end of its cell`,
    );
  }
}

/** The columns between the empty ones at either end, as the arguments of `slice`. */
export const filledColumns = (rows: Row[]): [number, number] => [
  rows.reduce((low, { cells }) => Math.min(low, cells.findIndex(Boolean)), Infinity),
  rows.reduce((high, { cells }) => Math.max(high, cells.findLastIndex(Boolean) + 1), 0),
];

/** All rows that hold anything, for a table that is small. */
export async function readRows(file: DataFile): Promise<Row[]> {
  const rows: Row[] = [];
  for (const piece of (await RowReader.open(file)).pieces()) {
    checkLimit(`'${file.name}' has over`, piece.offset, 'bytes', LIMITS.wholeFileBytes);
    for (const row of piece.rows) if (!row.isComment) rows.push(row);
  }
  const filled = filledColumns(rows);
  return rows.map(({ line, cells }) => ({ line, cells: cells.slice(...filled) }));
}

export function checkWidth(row: Row, first: Row, name: string) {
  if (row.cells.length === first.cells.length) return;
  badData(
    `'${name}' has ${row.cells.length} values on line ${row.line}, but ${first.cells.length} on ` +
      `line ${first.line}`,
  );
}
