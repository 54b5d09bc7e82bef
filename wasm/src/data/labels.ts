// Class indices, from an array, a table of file names, or the folders that images lie in.
import { elementCount } from '../arrays.js';
import type { NdArray } from '../types/common.js';
import type { SignatureInfo } from '../types/inspection.js';
import type { Column } from './column.js';
import { numbersOf } from './convert.js';
import { readRows } from './csv.js';
import { formOf } from './discover.js';
import { jsonSources } from './json.js';
import { withoutExtension } from './names.js';
import { npySource } from './npy.js';
import { badData, type DataFile, type Source, titleOf } from './source.js';

export interface Labels {
  values: (number | undefined)[];
  classes?: string[];
}

const isIndex = (text: string) => /^\d+(\.0*(e\+?\d+)?|\.\d+e\+\d+)?$/.test(text);

function checkIndex(value: number, title: string): number {
  if (Number.isInteger(value) && value >= 0 && value < 2 ** 31) return value;
  return badData(`The label ${value} in ${title} is not a class index`);
}

/** A row of several scores, such as a one-hot row, stands for its highest. */
export function labelsInArray(array: NdArray, title: string): number[] {
  const values = numbersOf(array);
  const width = array.shape[0] === 1 ? 1 : elementCount(array.shape.slice(1));
  if (width <= 1) return Array.from(values, (value) => checkIndex(value, title));
  return Array.from({ length: array.shape[0] }, (_, row) => {
    const scores = Array.from(values.subarray(row * width, (row + 1) * width));
    const sum = scores.reduce((total, score) => total + score, 0);
    if (!(Math.abs(sum - 1) < 0.01)) badData(`The labels in ${title} are not one-hot rows`);
    return scores.reduce((best, score, at) => (score > scores[best] ? at : best), 0);
  });
}

export const labelsInSources = (sources: Source[]): number[] =>
  sources.flatMap((source) => (source.whole ? labelsInArray(source.whole(), titleOf(source)) : []));

/** One index a line, or a file name and its index. */
async function labelsInTable(file: DataFile, column: Column): Promise<Labels['values']> {
  const all = await readRows(file);
  const rows = all.slice(
    Math.max(
      all.findIndex(({ cells }) => cells.some(isIndex)),
      0,
    ),
  );
  const indexIn = (cell: string, line: number) =>
    isIndex(cell)
      ? checkIndex(Number(cell), `'${file.name}'`)
      : badData(`The label '${cell}' on line ${line} of '${file.name}' is not a class index`);
  if (rows.length === 1 && rows[0].cells.every(isIndex)) return rows[0].cells.map(Number);
  const labels = rows.map(({ cells, line }) => indexIn(cells.at(-1) ?? '', line));
  if (rows.every(({ cells }) => cells.length === 1 || isIndex(cells[0]))) return labels;

  const nameOf = (path: string) => withoutExtension(path.split(/[/\\]/).at(-1) ?? '');
  const byName = new Map(rows.map(({ cells }, row) => [nameOf(cells[0]), labels[row]]));
  if (byName.size < rows.length) badData(`'${file.name}' lists a file name more than once`);
  const values = Array.from({ length: column.count }, (_, index) =>
    byName.get(nameOf(column.sourceOf?.(index).file.name ?? '')),
  );
  if (values.some((label) => label !== undefined)) return values;
  return badData(`None of the file names in '${file.name}' is that of a sample`);
}

export async function labelsInFile(file: DataFile, column: Column): Promise<Labels['values']> {
  const form = formOf(file, true);
  if (form === 'csv') return labelsInTable(file, column);
  if (form === 'npy') return labelsInSources([npySource(file)]);
  if (form === 'json') return labelsInSources(jsonSources(file, false).slice(0, 1));
  return badData(`Labels must be an .npy, CSV, text or JSON file, which '${file.name}' is not`);
}

/**
 * Folders named 0, 1, 2 are class indices. Other names are classes in alphabetical order, as Keras
 * and torchvision number them, if there are just as many as the model has scores.
 */
export function labelsFromFolders(column: Column, signature: SignatureInfo): Labels | undefined {
  const { sourceOf } = column;
  if (!column.image || !sourceOf) return undefined;
  const folders = Array.from(
    { length: column.count },
    (_, at) => sourceOf(at).file.path.at(-2) ?? '',
  );
  const names = [...new Set(folders)].sort();
  const scores = signature.outputs[0]?.shape.at(-1) ?? 0;
  if (names.length < 2) return undefined;
  if (names.every((name) => /^\d+$/.test(name) && Number(name) < scores)) {
    return { values: folders.map(Number) };
  }
  if (names.length !== scores) return undefined;
  return { values: folders.map((folder) => names.indexOf(folder)), classes: names };
}
