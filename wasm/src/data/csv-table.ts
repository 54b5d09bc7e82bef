// A table as spreadsheets, pandas and NumPy save it. One pass finds its form and where its rows lie.
import type { LinesLeftOut } from '../types/data.js';
import { findTableStart } from './csv-header.js';
import {
  checkWidth,
  filledColumns,
  isValue,
  NUMBER,
  type Piece,
  type Row,
  RowReader,
} from './csv-rows.js';
import { ColumnSums, isTotal } from './csv-totals.js';
import { LabelColumn } from './label-column.js';
import { badData, type DataFile } from './source.js';
import { noteLine } from './table-summary.js';

const COULD_GROUP_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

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
  headerLine?: number;
  count = 0;
  readonly linesLeftOut: LinesLeftOut[] = [];
  /** The line of the last row, if it adds up the rows above it. */
  suspectedTotal?: number;
  /** By column: whether any of its cells is a number. */
  hasValues: boolean[] = [];
  /** The first column's first value, if it goes up by one from each row to the next. */
  countsFrom?: number;
  readonly labels = new Map<number, LabelColumn>();

  private margins: [number, number] = [0, 0];
  private numberColumns: number[] = [];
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
    const head = this.reader.head();
    const { header, start, numberColumns } =
      findTableStart(head) ?? badData(`'${this.name}' has no rows of numbers`);
    this.margins = filledColumns(head.slice(start).concat(header ?? []));
    this.numberColumns = numberColumns.map((at) => at - this.margins[0]);
    this.headerLine = header?.line;
    if (header) {
      const [first, end] = this.margins;
      const width = head[start].cells.slice(first, end).length;
      const headings = header.cells.slice(first, end);
      this.header = headings.concat(Array(Math.max(width - headings.length, 0)).fill(''));
    }
    this.firstRow = this.trim(head[start]);
    this.hasValues = this.firstRow.cells.map(() => false);
    this.countsFrom = Number(this.firstRow.cells[0]);
    this.hasValues.forEach((_, at) => {
      if (mayBeLabels(this.header[at] ?? '', at)) this.labels.set(at, new LabelColumn());
    });
  }

  private readBody() {
    const marks = new DecimalMarks();
    const sums = new ColumnSums(this.numberColumns);
    let lastLine = 0;
    for (const { rows, ...piece } of this.reader.pieces()) {
      this.pieces.push({ ...piece, start: this.count });
      for (const row of this.bodyOf(rows, this.linesLeftOut)) {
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
        sums.add(row);
        lastLine = row.line;
        this.count++;
      }
    }
    if (this.count === 0) badData(`'${this.name}' has no rows of numbers but totals`);
    marks.check(this.name);
    if (sums.endsInTotal) this.suspectedTotal = lastLine;
  }

  /**
   * A number in the margin stays, and so makes its row too wide. Below a header, a row may end
   * after its last number, as it does where a column of notes is typed by hand.
   */
  private trim(row: Row): Row {
    const [first, end] = this.margins;
    const { line, cells } = row;
    const outside = [...cells.slice(0, first), ...cells.slice(end)].filter(isValue);
    const own = cells.slice(first, end).concat(outside);
    if (own.length > (this.numberColumns.at(-1) ?? Infinity)) {
      while (own.length < this.header.length) own.push('');
    }
    return { line, cells: own };
  }

  /** The rows that are samples. The others are noted in `leftOut`. */
  private bodyOf(rows: Row[], leftOut: LinesLeftOut[] = []): Row[] {
    const { header, headerLine = Infinity, firstRow } = this;
    // A sample may well have the values of pandas' numbered headings.
    const mayRepeat = !header.every(isValue);
    const reasonFor = ({ line, cells }: Row) => {
      if (line < firstRow.line) return line < headerLine ? 'title' : 'units';
      if (mayRepeat && header.every((heading, at) => heading === cells[at])) return 'header';
      return isTotal({ line, cells }) ? 'total' : undefined;
    };
    return rows.flatMap((stored) => {
      if (stored.line === headerLine) return [];
      const row = this.trim(stored);
      const reason = stored.isComment ? 'comment' : reasonFor(row);
      if (reason) noteLine(leftOut, reason, row.line);
      return reason ? [] : [row];
    });
  }
}
