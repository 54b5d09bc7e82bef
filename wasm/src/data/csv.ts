// A table of numbers as spreadsheets, pandas and NumPy save it. One row is one sample.
import type { Warning } from '../types/common.js';
import { arraySource, inMemory } from './array-source.js';
import { isLabelName } from './names.js';
import { badData, type DataFile, readWholeText, type Source } from './source.js';

/** Of two that give as many numbers the earlier wins, as a comma may be a decimal mark. */
const DELIMITERS = [';', '\t', ',', '|', ' '];
const ROWS_TO_CHOOSE_DELIMITER = 30;

const NUMBER = /^[+-]?(\d+\.?|\d*[.,]\d+)(e[+-]?\d+)?$/i;
/** With a spreadsheet's errors, such as #DIV/0!, which count as NaN. */
const NAMED_VALUE = /^([+-]?(nan|inf|infinity)|true|false|n\/?a|null|#n\/a|#[\w/]+[!?]|#{4,})$/i;
const COULD_GROUP_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const ROW_NUMBERS = /^(|unnamed: 0|index|id)$/i;

export interface Row {
  line: number;
  cells: string[];
}

export interface Table {
  header: string[];
  body: Row[];
}

export const isValue = (cell: string) => NUMBER.test(cell) || NAMED_VALUE.test(cell);

/** A row that has numbers and does not start with '# ' is a sample with a faulty first cell. */
const isComment = ([first, ...rest]: string[]) =>
  /^#( |$)/.test(first) || (first.startsWith('#') && !isValue(first) && !rest.some(isValue));

/** The rows that hold anything, without the columns at either end that hold nothing. */
export async function readRows(file: DataFile): Promise<Row[]> {
  const { default: Papa } = await import('papaparse');
  const text = readWholeText(file).replace(/\r\n?/g, '\n').replaceAll('\u2212', '-');
  const split = (delimiter: string, preview = 0) => {
    const { data, errors } = Papa.parse<string[]>(text, { delimiter, preview, newline: '\n' });
    // It would swallow the rest of the file, unnoticed in a column of notes.
    if (preview === 0 && errors.some(({ code }) => code === 'MissingQuotes')) {
      badData(`'${file.name}' has a quotation mark on line ${data.length} that is never closed`);
    }
    return data.map((row) => {
      const cells = row.map((cell) => cell.trim());
      return delimiter === ' ' ? cells.filter(Boolean) : cells;
    });
  };
  const previews = DELIMITERS.map((delimiter) => split(delimiter, ROWS_TO_CHOOSE_DELIMITER).flat());
  const hasValues = previews.flat().some(isValue);
  const scores = previews.map((cells) => (hasValues ? cells.filter(isValue) : cells).length);
  const rows = split(DELIMITERS[scores.indexOf(Math.max(...scores))])
    .map((cells, index) => ({ line: index + 1, cells }))
    .filter(({ cells }) => cells.some(Boolean) && !isComment(cells));
  const first = rows.reduce((low, row) => Math.min(low, row.cells.findIndex(Boolean)), Infinity);
  const last = rows.reduce((high, row) => Math.max(high, row.cells.findLastIndex(Boolean)), 0);
  return rows.map(({ line, cells }) => ({ line, cells: cells.slice(first, last + 1) }));
}

export function commonWidth(rows: Row[], name: string): number {
  const width = rows[0].cells.length;
  const ragged = rows.find(({ cells }) => cells.length !== width);
  if (!ragged) return width;
  return badData(
    `'${name}' has ${ragged.cells.length} values on line ${ragged.line}, but ${width} on ` +
      `line ${rows[0].line}`,
  );
}

/** pandas heads unnamed columns 0, 1, 2 and so on. */
const countsColumns = (cells: string[]) =>
  cells.filter(isValue).every((cell, index) => cell === String(index));

/** Titles have too few cells to be samples. A first sample with a typing error is no header. */
function splitHeader(rows: Row[]): Table {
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
  const repeatsHeader = ({ cells }: Row) =>
    header.length > 0 && !header.every(isValue) && header.every((cell, at) => cell === cells[at]);
  const body = rows.slice(start).filter((row) => !repeatsHeader(row));
  return { header: header.length >= width ? header : [], body };
}

/** Refuses commas in numbers unless they can only be decimal marks. */
function checkDecimalMark(body: Row[], name: string) {
  const find = (test: (cell: string) => boolean) => {
    const row = body.find(({ cells }) => cells.some(test));
    return row && `'${row.cells.find(test)}' on line ${row.line}`;
  };
  const hasComma = (cell: string) => cell.includes(',') && NUMBER.test(cell);
  const comma = find(hasComma);
  if (!comma) return;
  const point = find((cell) => cell.includes('.') && NUMBER.test(cell));
  if (point || !find((cell) => hasComma(cell) && !COULD_GROUP_THOUSANDS.test(cell))) {
    badData(
      `'${name}' has ${comma}${point ? ` and ${point}` : ''}, so a comma may mark decimals or ` +
        'thousands. Save it with a decimal point and no thousands separator.',
    );
  }
}

function valueOf(cell: string): number | undefined {
  if (NUMBER.test(cell)) return Number(cell.replace(',', '.'));
  if (cell !== '' && !NAMED_VALUE.test(cell)) return undefined;
  if (/inf/i.test(cell)) return cell.startsWith('-') ? -Infinity : Infinity;
  return /^(true|false)$/i.test(cell) ? Number(cell.length === 4) : NaN;
}

/** As in "f1, f10, f2", after a sort by name. Only the user knows which order the model wants. */
function orderWarning(headings: string[], name: string): Warning | undefined {
  const stems = new Set(headings.map((heading) => /^(\D*)\d+$/.exec(heading)?.[1]));
  if (stems.size > 1 || stems.has(undefined)) return undefined;
  const numbers = headings.map((heading) => Number(heading.replace(/\D/g, '')));
  const at = numbers.findIndex((number, index) => index > 0 && number < numbers[index - 1]);
  if (at < 0) return undefined;
  return {
    code: 'columns-out-of-order',
    message:
      `'${name}' has the column '${headings[at]}' after '${headings[at - 1]}'. ` +
      "Columns are read in the file's order: sort them if the model expects another.",
  };
}

function columnsSource(
  file: DataFile,
  key: string[],
  { header, body }: Table,
  columns: number[],
): Source {
  const parse = () => {
    const data = new Float64Array(body.length * columns.length);
    body.forEach(({ line, cells }, row) =>
      columns.forEach((column, at) => {
        data[row * columns.length + at] =
          valueOf(cells[column]) ??
          badData(
            `'${file.name}' has '${cells[column]}' on line ${line}, in column ${column + 1}, ` +
              'which is not a plain number',
          );
      }),
    );
    const array = inMemory({ type: 'float64', shape: [body.length, columns.length], data });
    const lines = body.map(({ line }) => line);
    const rowName = (row: number) => `line ${lines[row]}`;
    return arraySource({ file, key, kind: 'table' }, array, { flat: true, rowName });
  };
  return {
    file,
    key,
    kind: 'table',
    bind(port, context) {
      const headings = columns.map((column) => header[column] ?? '');
      const warning = orderWarning(headings, file.name);
      if (warning) context.warn(warning);
      return parse().bind(port, context);
    },
    whole: () => parse().whole?.() ?? badData(`'${file.name}' holds no array`),
  };
}

/** "Y" after "X", or "y_acc" after "x_acc", is a coordinate. So is any "y" but the last column. */
function isCoordinate(header: string[], column: number): boolean {
  const heading = header[column];
  if (column === header.length - 1 || !/^y/i.test(heading)) return false;
  const sibling = `x${heading.slice(1).toLowerCase()}`;
  return heading === 'y' || header.some((other) => other.toLowerCase() === sibling);
}

/** `inputOf` gives the input that a column's heading names, when the model has several. */
export async function csvSources(
  file: DataFile,
  inputOf: (heading: string) => string | undefined,
  valuesNeeded?: number,
): Promise<Source[]> {
  const { header, body } = splitHeader(await readRows(file));
  if (body.length === 0) badData(`'${file.name}' has no rows of numbers`);
  const width = commonWidth(body, file.name);
  checkDecimalMark(body, file.name);

  const groups = new Map<string, number[]>();
  // With just as many columns as are needed, one headed "y" or "id" is a feature.
  const hasSpare = header.length > 0 && width !== valuesNeeded;
  for (let column = 0; column < width; column++) {
    const heading = header[column] ?? '';
    const isNotes = () => body.every(({ cells }) => !isValue(cells[column]));
    if (width !== valuesNeeded && !isLabelName(heading) && isNotes()) continue;
    const input = inputOf(heading);
    if (!input && column === 0 && hasSpare && ROW_NUMBERS.test(heading)) continue;
    const isLabel =
      hasSpare && isLabelName(heading) && !isCoordinate(header.slice(0, width), column);
    const key = input ?? (isLabel || /^labels?$/i.test(heading) ? 'label' : '');
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(column);
  }
  return [...groups].map(([key, columns]) =>
    columnsSource(file, key ? [key] : [], { header, body }, columns),
  );
}
