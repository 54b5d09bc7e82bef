// Labels in CSV or text: an index or a one-hot row a line, perhaps after a file name.
import type { Column } from './column.js';
import { readRows, type Row } from './csv.js';
import { withoutExtension } from './names.js';
import { badData, type DataFile } from './source.js';

interface LabelRow {
  /** The first cell, where it is not part of the label: a file name or a row number. */
  key?: string;
  label: number;
}

const isIndex = (text: string) => /^\d+(\.0*(e\+?\d+)?|\.\d+e\+\d+)?$/.test(text);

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

function indexRow({ cells, line }: Row, name: string): LabelRow {
  const cell = cells.at(-1) ?? '';
  if (!isIndex(cell))
    badData(`The label '${cell}' on line ${line} of '${name}' is not a class index`);
  return {
    key: cells.length > 1 ? cells[0] : undefined,
    label: checkIndex(Number(cell), `'${name}'`),
  };
}

const partsOf = (path: string) => withoutExtension(path).split(/[/\\]/);
const tailOf = (path: string, parts: number) => partsOf(path).slice(-parts).join('/');
const areDistinct = (paths: string[], parts: number) =>
  new Set(paths.map((path) => tailOf(path, parts))).size === paths.length;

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
  const all = await readRows(file);
  const start = all.findIndex(({ cells }) => cells.some(isIndex));
  const body = all.slice(Math.max(start, 0));
  if (body.length === 1 && body[0].cells.every(isIndex)) return body[0].cells.map(Number);
  const rows = oneHotRows(body) ?? body.map((row) => indexRow(row, file.name));
  const samples = Array.from(
    { length: column.count },
    (_, index) => column.sourceOf?.(index).file.name ?? '',
  );
  return keysAreNames(rows, samples)
    ? labelsByName(rows, samples, file.name)
    : rows.map(({ label }) => label);
}
