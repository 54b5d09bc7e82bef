// Splits a text table into rows, a piece at a time, so that memory does not grow with the file.
import type { Reader } from '../worker/reader.js';
import { checkLimit, LIMITS } from './limits.js';
import { badData, type DataFile, decodeText, encodingOf, readRange } from './source.js';

const PIECE_BYTES = 2 ** 16;

/** Of two that give as many numbers the earlier wins, as a comma may be a decimal mark. */
const DELIMITERS = [';', '\t', ',', '|', ' '];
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
}

/** A run of whole rows, which can be read again alone. */
export interface Piece {
  offset: number;
  bytes: number;
  firstLine: number;
}

/** A row that has numbers and does not start with '# ' is a sample with a faulty first cell. */
const isComment = ([first, ...rest]: string[]) =>
  /^#( |$)/.test(first) || (!isValue(first) && !rest.some(isValue));

const holdsData = ({ cells }: Row) =>
  cells.some(Boolean) && !(cells[0].startsWith('#') && isComment(cells));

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
    private readonly papa: Pick<typeof import('papaparse'), 'parse'>,
  ) {}

  static async open(file: DataFile) {
    return new RowReader(file, (await import('papaparse')).default);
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
        if (isOpen && isLast) {
          badData(
            `'${name}' has a quotation mark on line ${firstLine + lines} that is never closed`,
          );
        }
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

  private textOf(bytes: Uint8Array) {
    const text = decodeText(bytes, this.file.name, this.encoding);
    return text.replace(/\r\n?/g, '\n').replaceAll('\u2212', '-');
  }

  private split(text: string, delimiter: string, preview = 0) {
    const { data, errors } = this.papa.parse<string[]>(text, { delimiter, preview, newline: '\n' });
    const table = data.map((row) => {
      const cells = row.map((cell) => cell.trim());
      return delimiter === ' ' ? cells.filter(Boolean) : cells;
    });
    return { table, isOpen: errors.some(({ code }) => code === 'MissingQuotes') };
  }

  private chooseDelimiter(text: string): string {
    const previews = DELIMITERS.map((own) =>
      this.split(text, own, ROWS_TO_CHOOSE_DELIMITER).table.flat(),
    );
    const hasValues = previews.some((cells) => cells.some(isValue));
    // Spaces lie within names too, so without numbers they are the last resort.
    const scores = previews.map((cells) => (hasValues ? cells.filter(isValue) : cells).length);
    if (!hasValues) scores.pop();
    return DELIMITERS[scores.indexOf(Math.max(...scores))];
  }

  private parse(text: string, firstLine: number) {
    if (text === '') return { rows: [], lines: 0, isOpen: false };
    this.delimiter ??= this.chooseDelimiter(text);
    const { table, isOpen } = this.split(text, this.delimiter);
    const rows = table
      .map((cells, index) => ({ line: firstLine + index, cells }))
      .filter(holdsData);
    return { rows, lines: table.length - 1, isOpen };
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
    for (const row of piece.rows) rows.push(row);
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
