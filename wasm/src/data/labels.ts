// Class indices, from an array, a table of file names, or the folders that images lie in.
import { elementCount } from '../arrays.js';
import type { NdArray } from '../types/common.js';
import type { SignatureInfo } from '../types/inspection.js';
import type { Column } from './column.js';
import { numbersOf } from './convert.js';
import { formOf } from './discover.js';
import { jsonSources } from './json.js';
import { checkIndex, labelsInTable } from './label-table.js';
import { npySource } from './npy.js';
import { badData, type DataFile, type Source, titleOf } from './source.js';

export interface Labels {
  values: (number | undefined)[];
  classes?: string[];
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
