// Decides which of a table's columns are features, and in which order.
import type { Warning } from '../types/common.js';
import type { DataOptions } from '../types/data.js';
import type { Table } from './csv-table.js';
import { foldedName, isLabelName } from './names.js';
import { badData, type BindContext, quoteAll } from './source.js';

const INDEX_HEADING = /^(|#|unnamed: \d+|index)$/i;
const ID_HEADING = /(^|[\W_])(id|idx|index|no|nr|row)$/i;

/** Fewer rows than this may count up by chance. */
const LEAST_COUNTED_ROWS = 8;

export interface ColumnRules extends Pick<DataOptions, 'columns' | 'labelColumn'> {
  /** The input that a heading names, when the model has several. */
  inputOf(heading: string): string | undefined;
  /** Of the model's only input. */
  valuesNeeded?: number;
}

export const namesColumn = (name: string, heading: string, column: number) =>
  foldedName(name) === foldedName(heading) || name === String(column + 1);

/** `hasValues` has one entry a column, also where the table has no header. */
type Columns = Pick<Table, 'name' | 'header' | 'hasValues'>;

export function columnsText({ header, hasValues, name }: Columns) {
  const known =
    header.length > 0 ? `the columns ${quoteAll(header, 24)}` : `${hasValues.length} columns`;
  return `'${name}' has ${known}`;
}

/** A heading, or else a number or a range such as "2-5", counted from 1. */
export function columnsNamed(table: Columns, name: string): number[] {
  const headed = table.header.findIndex((heading) => foldedName(heading) === foldedName(name));
  if (headed >= 0) return [headed];
  const [first, last] = (/^(\d+)(?:-(\d+))?$/.exec(name) ?? []).slice(1).map(Number);
  const end = last || first;
  if (!(first >= 1 && first <= end && end <= table.hasValues.length)) {
    badData(`There is no column '${name}': ${columnsText(table)}`);
  }
  return Array.from({ length: end - first + 1 }, (_, at) => first - 1 + at);
}

function isIndex(
  { header, countsFrom, count, hasValues }: Table,
  column: number,
  hasSpare: boolean,
) {
  const heading = header[column];
  if (column > 0) return /^unnamed: 0/i.test(heading) && INDEX_HEADING.test(header[0]);
  if (heading === undefined) {
    const counts = (countsFrom === 0 || countsFrom === 1) && count >= LEAST_COUNTED_ROWS;
    return counts && hasValues.length > 1 && !hasSpare;
  }
  if (INDEX_HEADING.test(heading) || (hasSpare && /^id$/i.test(heading))) return true;
  return !hasSpare && ID_HEADING.test(heading) && countsFrom !== undefined && count > 1;
}

/** "Y" after "X", or "y_acc" after "x_acc", is a coordinate. So is any "y" but the last column. */
function isLabel({ header }: Table, column: number, hasSpare: boolean): boolean {
  const heading = header[column] ?? '';
  if (!isLabelName(heading)) return false;
  const isLast = column === header.length - 1;
  if (!/^y/i.test(heading) || (isLast && hasSpare)) return true;
  const sibling = `x${heading.slice(1).toLowerCase()}`;
  return !header.some((other) => other.toLowerCase() === sibling) && (isLast || heading !== 'y');
}

/** The features by the name of their input, which is empty where no heading names one. */
export function sortColumns(table: Table, rules: ColumnRules) {
  const { header, hasValues } = table;
  const picked = rules.columns?.flatMap((name) => columnsNamed(table, name));
  const named = rules.labelColumn === undefined ? [] : columnsNamed(table, rules.labelColumn);
  const hasSpare = hasValues.length !== rules.valuesNeeded;
  const inputOf = (column: number) => rules.inputOf(header[column] ?? '');
  const others = [...hasValues.keys()].filter((column) => !inputOf(column));
  const found = others.filter((at) => isLabel(table, at, hasSpare) && !picked?.includes(at));
  const indices = others.filter((column) => isIndex(table, column, hasSpare));
  const leftOut = new Set([...named, ...found, ...indices]);
  const isFeature = (column: number) => !leftOut.has(column) && (hasValues[column] || !hasSpare);

  const features = new Map<string, number[]>();
  for (const column of picked ?? [...hasValues.keys()].filter(isFeature)) {
    const key = inputOf(column) ?? '';
    if (!features.get(key)?.push(column)) features.set(key, [column]);
  }
  // Class indices are preferred to their names.
  const [label] = [...named, ...found.sort((a, b) => Number(hasValues[b]) - Number(hasValues[a]))];
  return { features, label: label as number | undefined, leftOut: picked ? [] : [...leftOut] };
}

/** A model does not name its features, so only the user knows which order it wants. */
export function orderWarning(headings: string[], name: string): Warning | undefined {
  if (headings.length < 2 || !headings.some(Boolean)) return undefined;
  const advice = 'Give --columns (columns) if the model expects another.';
  const stems = new Set(headings.map((heading) => /^(\D*)\d+$/.exec(heading)?.[1]));
  if (stems.size > 1 || stems.has(undefined)) {
    const message = `The features are read in the order ${quoteAll(headings)}. ${advice}`;
    return { code: 'column-order-assumed', message };
  }
  // As in "f1, f10, f2", after a sort by name.
  const numbers = headings.map((heading) => Number(heading.replace(/\D/g, '')));
  const at = numbers.findIndex((number, index) => index > 0 && number < numbers[index - 1]);
  if (at < 0) return undefined;
  return {
    code: 'columns-out-of-order',
    message:
      `'${name}' has the column '${headings[at]}' after '${headings[at - 1]}'. ` +
      `Columns are read in the file's order. ${advice}`,
  };
}

/** The first table of a job sets an input's order of columns, and the others follow by heading. */
export function matchHeadings(
  table: Table,
  columns: number[],
  input: string,
  context: BindContext,
) {
  const headings = columns.map((column) => table.header[column] ?? '');
  const byHeading = new Map(headings.map((heading, at) => [foldedName(heading), columns[at]]));
  if (byHeading.has('') || byHeading.size < columns.length) return columns;
  const first = context.headings.get(input) ?? { file: table.name, headings };
  context.headings.set(input, first);
  const matched = first.headings.map((heading) => byHeading.get(foldedName(heading)));
  const isMoved = matched.some((column, at) => column !== undefined && column !== columns[at]);
  if (!isMoved || matched.length !== columns.length) return columns;
  const order = `${quoteAll(first.headings)}, as in '${first.file}'`;
  if (matched.includes(undefined)) {
    badData(`${columnsText(table)}, which are only partly ${order}. Give both the same headings.`);
  }
  const message = `The columns of '${table.name}' are read in the order ${order}.`;
  context.warn({ code: 'columns-reordered', message });
  return matched as number[];
}
