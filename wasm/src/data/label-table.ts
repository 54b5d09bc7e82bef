// Labels in CSV or text: an index or a one-hot row a line, perhaps beside a file name.
import type { Column } from './column.js';
import { commonWidth, isValue, readRows, type Row, type Table } from './csv.js';
import { isLabelName, withoutExtension } from './names.js';
import { badData, type DataFile } from './source.js';

interface LabelRow {
  /** A file name or a row number. */
  key?: string;
  label: number;
}

const isIndex = (text: string) =>
  /^\d+(\.\d*)?(e\+?\d+)?$/i.test(text) && Number.isInteger(Number(text));

export function checkIndex(value: number, title: string): number {
  if (Number.isInteger(value) && value >= 0 && value < 2 ** 31) return value;
  return badData(`The label ${value} in ${title} is not a class index`);
}

function isOneHot(cells: string[]): boolean {
  const hot = cells.map(Number).filter((value) => value !== 0);
  return cells.length > 1 && cells.every(isIndex) && hot.length === 1 && hot[0] === 1;
}

function oneHotRows(rows: Row[]): LabelRow[] | undefined {
  for (const keys of [0, 1]) {
    const scoresOf = ({ cells }: Row) => cells.slice(keys);
    const heading = rows.length > 0 ? scoresOf(rows[0]) : [];
    const countsClasses = heading.length > 2 && heading.every((cell, at) => cell === String(at));
    const body = rows.slice(countsClasses ? 1 : 0);
    if (!body.every((row) => isOneHot(scoresOf(row)))) continue;
    return body.map((row) => ({
      key: keys > 0 ? row.cells[0] : undefined,
      label: scoresOf(row).map(Number).indexOf(1),
    }));
  }
  return undefined;
}

/** The header is a row above the first numbers that spans the table and names a label. */
function splitHeader(rows: Row[]): Table {
  const start = rows.findIndex(({ cells }) => cells.some(isValue));
  const width = rows.at(start)?.cells.length;
  const heading = rows
    .slice(0, start < 0 ? 1 : start)
    .findLastIndex(({ cells }) => cells.length === width && cells.some(isLabelName));
  return { header: rows[heading]?.cells ?? [], body: rows.slice(Math.max(start, heading + 1)) };
}

/** The columns headed as labels, the likeliest first. Beside another, "y" is a coordinate. */
function labelColumns(header: string[], body: Row[]): number[] {
  const named = [...header.keys()].filter((at) => isLabelName(header[at]));
  const plain = named.filter((at) => !/^y/i.test(header[at]));
  const hasText = (at: number) => Number(!body.some(({ cells }) => isIndex(cells[at] ?? '')));
  return (plain.length > 0 ? plain : named).sort((a, b) => hasText(a) - hasText(b));
}

function labelAt({ cells, line }: Row, column: number, name: string): number {
  const cell = cells.at(column) ?? '';
  if (isIndex(cell)) return checkIndex(Number(cell), `'${name}'`);
  return badData(`The label '${cell}' on line ${line} of '${name}' is not a class index`);
}

const partsOf = (path: string) => withoutExtension(path).split(/[/\\]/);
const tailOf = (path: string, parts: number) => partsOf(path).slice(-parts).join('/');
const areDistinct = (paths: string[], parts: number) =>
  new Set(paths.map((path) => tailOf(path, parts))).size === paths.length;

/** Without a heading, the label is the last cell. The key is the first, unless the label is. */
function indexRows(body: Row[], samples: string[], name: string, labelColumn = -1): LabelRow[] {
  if (labelColumn < 0) commonWidth(body, name);
  const files = new Set(samples.map((path) => tailOf(path, 1)));
  const namesSample = (cell: string, at: number) =>
    at > 0 && !isValue(cell) && files.has(tailOf(cell, 1));
  const keyColumn =
    labelColumn === 0
      ? body.map(({ cells }) => cells.findIndex(namesSample)).find((at) => at > 0)
      : 0;
  return body.map((row) => ({
    key: keyColumn !== undefined && row.cells.length > 1 ? row.cells[keyColumn] : undefined,
    label: labelAt(row, labelColumn, name),
  }));
}

/** Folders count only as far as they are needed to tell files of one name apart. */
function labelsByName(rows: LabelRow[], samples: string[], name: string) {
  const listed = rows.map(({ key = '' }) => key);
  const files = [...new Map(samples.map((path) => [withoutExtension(path), path])).values()];
  const mostParts = listed.reduce((most, path) => Math.max(most, partsOf(path).length), 1);
  let parts = 1;
  while (parts < mostParts && !(areDistinct(listed, parts) && areDistinct(files, parts))) parts++;
  if (!areDistinct(listed, parts)) badData(`'${name}' lists a file name more than once`);

  const byName = new Map(listed.map((path, row) => [tailOf(path, parts), rows[row].label]));
  const labels = samples.map((path) => byName.get(tailOf(path, parts)));
  if (labels.some((label) => label !== undefined)) return labels;
  return badData(`None of the file names in '${name}' is that of a sample`);
}

/** Numbers count the rows, unless each sample is a file named by one of them, such as 17.png. */
function keysAreNames(rows: LabelRow[], samples: string[]): boolean {
  if (rows.some(({ key }) => key !== undefined && !isIndex(key))) return true;
  const keys = new Set(rows.map(({ key }) => key));
  return (
    keys.size === rows.length &&
    samples.length > 0 &&
    areDistinct(samples, 1) &&
    samples.every((path) => keys.has(tailOf(path, 1)))
  );
}

export async function labelsInTable(
  file: DataFile,
  column: Column,
): Promise<(number | undefined)[]> {
  const { header, body } = splitHeader(await readRows(file));
  if (body.length === 0) badData(`'${file.name}' holds no labels`);
  const headed = labelColumns(header, body);
  if (headed.length === 0 && body.length === 1 && body[0].cells.every(isIndex)) {
    return body[0].cells.map(Number);
  }
  const samples = Array.from(
    { length: column.count },
    (_, index) => column.sourceOf?.(index).file.name ?? '',
  );
  const rows =
    (headed.length === 1 ? undefined : oneHotRows(body)) ??
    indexRows(body, samples, file.name, headed[0]);
  return keysAreNames(rows, samples)
    ? labelsByName(rows, samples, file.name)
    : rows.map(({ label }) => label);
}
