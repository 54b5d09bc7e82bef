// A table as spreadsheets, pandas and NumPy save it. One pass finds its form and where its rows lie.
import {
  checkWidth,
  filledColumns,
  isValue,
  NUMBER,
  type Piece,
  type Row,
  RowReader,
} from './csv-rows.js';
import { LabelColumn } from './label-column.js';
import { badData, type DataFile } from './source.js';

/** The titles, the header and the empty margins are found among the first cells or rows. */
const HEAD = { cells: 2 ** 16, rows: 16 };

const COULD_GROUP_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** pandas heads unnamed columns 0, 1, 2 and so on. */
const countsColumns = (cells: string[]) =>
  cells.filter(isValue).every((cell, index) => cell === String(index));

/** Titles have too few cells to be samples. A first sample with a typing error is no header. */
function findHeader(rows: Row[]): { header: string[]; firstRow?: Row } {
  const filled = ({ cells }: Row) => cells.filter(Boolean);
  const width = rows.reduce((widest, row) => Math.max(widest, filled(row).length), 0);
  const isHeading = (row: Row) => {
    const cells = filled(row);
    if (cells.every(isValue)) return cells.length > 2 && row === rows[0] && countsColumns(cells);
    return countsColumns(cells) || (!isValue(cells[0]) && cells.length < width);
  };
  let start = 0;
  while (start < rows.length && isHeading(rows[start])) start++;
  // A row of units may follow the names, and is no fuller than they are.
  const [fullest] = rows
    .slice(0, start)
    .filter(({ cells }) => cells.length >= width)
    .sort((a, b) => filled(b).length - filled(a).length);
  const header = fullest?.cells ?? rows[start - 1]?.cells ?? [];
  return { header: header.length >= width ? header : [], firstRow: rows[start] };
}

/** Refuses commas in numbers unless they can only be decimal marks. */
class DecimalMarks {
  private comma?: string;
  private point?: string;
  private isDecimalComma = false;

  note(cell: string, line: number) {
    if (cell.includes(',') && NUMBER.test(cell)) {
      this.comma ??= `'${cell}' on line ${line}`;
      this.isDecimalComma ||= !COULD_GROUP_THOUSANDS.test(cell);
    } else if (!this.point && cell.includes('.') && NUMBER.test(cell)) {
      this.point = `'${cell}' on line ${line}`;
    }
  }

  check(name: string) {
    const { comma, point } = this;
    if (!comma || (this.isDecimalComma && !point)) return;
    badData(
      `'${name}' has ${comma}${point ? ` and ${point}` : ''}, so a comma may mark decimals or ` +
        'thousands. Save it with a decimal point and no thousands separator.',
    );
  }
}

export class Table {
  /** Empty, or one heading a column. */
  header: string[] = [];
  count = 0;
  /** By column: whether any of its cells is a number. */
  hasValues: boolean[] = [];
  /** The first column's first value, if it goes up by one from each row to the next. */
  countsFrom?: number;
  readonly labels = new Map<number, LabelColumn>();

  private margins: [number, number] = [0, 0];
  private firstRow!: Row;
  private readonly pieces: (Piece & { start: number })[] = [];
  private held?: { start: number; rows: Row[] };

  private constructor(
    readonly name: string,
    private readonly reader: RowReader,
  ) {}

  /** `mayBeLabels` picks the columns whose cells are kept, as they are all needed at once. */
  static async scan(file: DataFile, mayBeLabels: (heading: string, column: number) => boolean) {
    const table = new Table(file.name, await RowReader.open(file));
    table.readHead(mayBeLabels);
    table.readBody();
    return table;
  }

  row(index: number): Row {
    const { held, pieces } = this;
    if (held && index >= held.start && index < held.start + held.rows.length) {
      return held.rows[index - held.start];
    }
    let [low, high] = [0, pieces.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (pieces[middle].start <= index) low = middle;
      else high = middle - 1;
    }
    const { start } = pieces[low];
    this.held = { start, rows: this.bodyOf(this.reader.reread(pieces[low])) };
    return (
      this.held.rows[index - start] ?? badData(`'${this.name}' changed while it was being read`)
    );
  }

  close() {
    this.reader.close();
    this.held = undefined;
  }

  private readHead(mayBeLabels: (heading: string, column: number) => boolean) {
    let head: Row[] = [];
    let cells = 0;
    for (const { rows } of this.reader.pieces()) {
      head = head.concat(rows);
      cells += rows.reduce((sum, row) => sum + row.cells.length, 0);
      if (cells >= HEAD.cells && head.length >= HEAD.rows) break;
    }
    this.margins = filledColumns(head);
    const { header, firstRow } = findHeader(head.map((row) => this.trim(row)));
    this.firstRow = firstRow ?? badData(`'${this.name}' has no rows of numbers`);
    this.header = header.length > 0 ? this.firstRow.cells.map((_, at) => header[at] ?? '') : [];
    this.hasValues = this.firstRow.cells.map(() => false);
    this.countsFrom = Number(this.firstRow.cells[0]);
    this.hasValues.forEach((_, at) => {
      if (mayBeLabels(header[at] ?? '', at)) this.labels.set(at, new LabelColumn());
    });
  }

  private readBody() {
    const marks = new DecimalMarks();
    for (const { rows, ...piece } of this.reader.pieces()) {
      this.pieces.push({ ...piece, start: this.count });
      for (const row of this.bodyOf(rows)) {
        checkWidth(row, this.firstRow, this.name);
        row.cells.forEach((cell, at) => {
          this.hasValues[at] ||= isValue(cell);
          marks.note(cell, row.line);
        });
        for (const [at, column] of this.labels) column.add(row.cells[at]);
        if (
          this.countsFrom !== undefined &&
          Number(row.cells[0]) !== this.countsFrom + this.count
        ) {
          this.countsFrom = undefined;
        }
        this.count++;
      }
    }
    marks.check(this.name);
  }

  /** A number in the margin stays, and so makes its row too wide. */
  private trim(row: Row): Row {
    const [first, end] = this.margins;
    const { line, cells } = row;
    if (first === 0 && cells.length <= end) return row;
    const outside = [...cells.slice(0, first), ...cells.slice(end)].filter(isValue);
    return { line, cells: cells.slice(first, end).concat(outside) };
  }

  private bodyOf(rows: Row[]): Row[] {
    const { header, firstRow } = this;
    const mayRepeat = !header.every(isValue);
    return rows
      .filter(({ line }) => line >= firstRow.line)
      .map((row) => this.trim(row))
      .filter(({ cells }) => !mayRepeat || header.some((heading, at) => heading !== cells[at]));
  }
}
