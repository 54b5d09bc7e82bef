// A spreadsheet's totals are far larger than its samples, and so would set the model's ranges.
import { type Row, valueOf } from './csv-rows.js';

const TOTAL = /^((grand |sub-?)?totals?|sum):?$/i;

/** A few columns show a total as well as all do, and a wide table is slow to add up. */
const MOST_SUMMED_COLUMNS = 16;
/** With fewer rows above it, a row may be their sum by chance. */
const LEAST_SUMMED_ROWS = 3;
/** A spreadsheet adds exact values, but saves them as rounded for display. */
const ROUNDING = 1e-3;

export const isTotal = ({ cells }: Row) => TOTAL.test(cells.find(Boolean) ?? '');

/** Notices a last row that is a total under another name, as in another language. */
export class ColumnSums {
  private readonly columns: { at: number; sum: number; magnitude: number; last: number }[];
  private rows = 0;

  constructor(columns: number[]) {
    this.columns = columns
      .slice(0, MOST_SUMMED_COLUMNS)
      .map((at) => ({ at, sum: 0, magnitude: 0, last: 0 }));
  }

  add({ cells }: Row) {
    for (const column of this.columns) {
      column.sum += column.last;
      column.magnitude += Math.abs(column.last);
      column.last = valueOf(cells[column.at] ?? '') || 0;
    }
    this.rows++;
  }

  get endsInTotal(): boolean {
    const filled = this.columns.filter(({ last }) => last !== 0);
    const sums = filled.filter(
      ({ sum, last, magnitude }) =>
        Math.abs(sum - last) <= ROUNDING * Math.min(magnitude, Math.abs(last)),
    );
    return this.rows > LEAST_SUMMED_ROWS && 2 * sums.length > filled.length;
  }
}
