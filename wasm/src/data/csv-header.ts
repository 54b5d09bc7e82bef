// Finds a table's header and its first sample, by the rule that docs/calibration-data.md states.
import { isValue, NUMBER, type Row } from './csv-rows.js';
import { isLabelName } from './names.js';

export interface TableStart {
  header?: Row;
  /** The index of the first sample among the rows. Those before it are titles, header and units. */
  start: number;
  /** The columns in which at least half of the rows with numbers have one. */
  numberColumns: number[];
}

/** Fewer than this many of 0, 1, 2 and so on are as likely to be a sample's values. */
const LEAST_NUMBERED_HEADINGS = 3;

/** In a table of words, a header is sought among so many rows. */
const MOST_TITLE_ROWS = 4;

const hasNumbers = ({ cells }: Row) => cells.some(isValue);

const filledCount = ({ cells }: Row) => cells.filter(Boolean).length;

function numberColumnsOf(rows: Row[]): number[] {
  const counts: number[] = [];
  for (const { cells } of rows) {
    cells.forEach((cell, at) => (counts[at] = (counts[at] ?? 0) + Number(isValue(cell))));
  }
  return [...counts.keys()].filter((at) => 2 * counts[at] >= rows.length);
}

/**
 * The header is the fullest row of words above the first complete row of numbers. Sparse columns
 * and columns of text have no say, so a note or an empty cell cannot move the start of a table.
 * Returns undefined if no row has a number.
 */
export function findTableStart(rows: Row[]): TableStart | undefined {
  const numeric = rows.filter(hasNumbers);
  if (numeric.length === 0) return undefined;
  const numberColumns = numberColumnsOf(numeric);
  const isComplete = ({ cells }: Row) => numberColumns.every((at) => isValue(cells[at] ?? ''));
  const wordsIn = ({ cells }: Row) =>
    cells.some((cell) => NUMBER.test(cell))
      ? 0
      : numberColumns.filter((at) => cells[at] && !isValue(cells[at])).length;
  const canBeHeader = (row: Row) =>
    2 * wordsIn(row) >= Math.max(numberColumns.length, 1) &&
    row.cells.length > (numberColumns.at(-1) ?? 0);

  const complete = numeric.find(isComplete) ?? numeric[0];
  const isAsWide = ({ cells }: Row) => Number(cells.length === complete.cells.length);
  // The sort is stable, so the names win over an equally full row of units below them.
  const [header] = rows
    .slice(0, rows.indexOf(complete))
    .filter(canBeHeader)
    .sort((a, b) => isAsWide(b) - isAsWide(a) || filledCount(b) - filledCount(a));
  if (header) {
    let start = rows.indexOf(header) + 1;
    while (wordsIn(rows[start]) > 0 && !hasNumbers(rows[start])) start++;
    return { header, start, numberColumns };
  }

  // pandas heads unnamed columns 0, 1, 2 and so on.
  const [first] = numeric;
  const numbers = first.cells.filter(isValue);
  const isNumbered =
    numeric.length > 1 &&
    numbers.every((cell, at) => cell === String(at)) &&
    (numbers.length >= LEAST_NUMBERED_HEADINGS ||
      first.cells.some(isLabelName) ||
      (first.cells[0] === '' && numberColumns[0] === 0));
  const start = rows.indexOf(first) + Number(isNumbered);
  return { header: isNumbered ? first : undefined, start, numberColumns };
}

/**
 * For tables of labels or of text, which need not have numbers. Where most rows have none, only a
 * known heading tells a header from a row of data.
 */
export function findStartAmongWords(rows: Row[], isHeading: (cell: string) => boolean): TableStart {
  const isNumeric = 2 * rows.filter(hasNumbers).length >= rows.length - MOST_TITLE_ROWS;
  const found = isNumeric ? findTableStart(rows) : undefined;
  if (found?.header?.cells.some(isHeading)) return found;
  const spansTable = ({ cells }: Row, at: number) =>
    [rows.at(at + 1), rows.at(-1)].some((other) => other?.cells.length === cells.length);
  const place = rows
    .slice(0, found ? found.start : MOST_TITLE_ROWS)
    .findLastIndex((row, at) => spansTable(row, at) && row.cells.some(isHeading));
  if (place < 0) return found ?? { start: 0, numberColumns: [] };
  return { header: rows[place], start: place + 1, numberColumns: found?.numberColumns ?? [] };
}
