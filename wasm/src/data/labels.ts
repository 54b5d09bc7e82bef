// Finds each sample's label: in an array, a table, or the folder that its file lies in.
import { elementCount } from '../arrays.js';
import type { NdArray } from '../types/common.js';
import type { Block } from './blocks.js';
import {
  type ClassRules,
  type Labels,
  linesOf,
  MisnumberedLabels,
  resolveLabels,
} from './classes.js';
import type { Column } from './column.js';
import { numbersOf } from './convert.js';
import { formOf } from './discover.js';
import { jsonSources } from './json.js';
import type { Label, LabelList } from './label-column.js';
import { labelsInTable } from './label-table.js';
import { foldedName } from './names.js';
import { npySource } from './npy.js';
import { badData, type DataFile, isBadData, type Source, titleOf } from './source.js';

/** A row of several scores, such as a one-hot row, stands for its highest. */
function labelsInArray(array: NdArray, title: string): number[] {
  const values = numbersOf(array);
  const width = array.shape[0] === 1 ? 1 : elementCount(array.shape.slice(1));
  if (width <= 1) return Array.from(values);
  return Array.from({ length: array.shape[0] }, (_, row) => {
    const scores = Array.from(values.subarray(row * width, (row + 1) * width));
    const sum = scores.reduce((total, score) => total + score, 0);
    if (!(Math.abs(sum - 1) < 0.01)) badData(`The labels in ${title} are not one-hot rows`);
    return scores.reduce((best, score, at) => (score > scores[best] ? at : best), 0);
  });
}

function labelsInSources(sources: Source[]): LabelList {
  const lists = sources.map(
    (source) =>
      source.labels?.() ?? (source.whole ? labelsInArray(source.whole(), titleOf(source)) : []),
  );
  if (lists.length === 1) return lists[0];
  return lists.flatMap((list) => Array.from({ length: list.length }, (_, at) => list.at(at)));
}

async function labelsInFile(
  file: DataFile,
  column: Column,
  { warn }: ClassRules,
): Promise<LabelList> {
  const form = formOf(file, true);
  if (form === 'csv') return labelsInTable(file, column, warn);
  if (form === 'npy') return labelsInSources([npySource(file)]);
  if (form === 'json') return labelsInSources(jsonSources(file, false, 'label').slice(0, 1));
  return badData(`Labels must be an .npy, CSV, text or JSON file, which '${file.name}' is not`);
}

/** The folder of each picture, recording or text, where there are several. */
function foldersOf({ count, sourceOf }: Column): string[] | undefined {
  if (!sourceOf || count === 0) return undefined;
  const isMedia = (at: number) => ['image', 'audio', 'text'].includes(sourceOf(at).kind);
  if (!isMedia(0)) return undefined;
  const folders = Array.from({ length: count }, (_, at) => sourceOf(at).file.path.at(-2) ?? '');
  return new Set(folders).size > 1 ? folders : undefined;
}

/** A text file that names each folder once lists the classes, and labels no sample. */
function classListIn(file: DataFile | undefined, folders: string[]): string[] | undefined {
  if (!file || !/\.txt$/i.test(file.name)) return undefined;
  const lines = linesOf(file);
  const names = new Set(lines.map(foldedName));
  const namesAll = [...new Set(folders)].every((folder) => names.has(foldedName(folder)));
  return names.size === lines.length && namesAll && !lines.every((line) => /^\d+$/.test(line))
    ? lines
    : undefined;
}

function labelsInFolders(folders: string[], rules: ClassRules): Labels | undefined {
  const areNumbers = folders.every((name) => /^\d+$/.test(name));
  try {
    return resolveLabels(areNumbers ? folders.map(Number) : folders, 'the folder names', rules);
  } catch (error) {
    // Folders are often no classes at all, as with "day" and "night".
    if (!isBadData(error) || error instanceof MisnumberedLabels || rules.isGiven) throw error;
    return undefined;
  }
}

/** Labels that were asked for must fit. Those merely found beside the data need not. */
export async function findLabels(
  { columns, count }: Block,
  asked: DataFile | Label[] | undefined,
  found: { sources: Source[]; files: DataFile[]; isAsked: boolean },
  rules: ClassRules,
): Promise<Labels | undefined> {
  const [column] = columns.values();
  const resolve = (list: LabelList, title: string) =>
    list.length === count
      ? resolveLabels(list, title, rules)
      : badData(`There are ${list.length} labels for ${count} samples`);
  if (Array.isArray(asked)) return resolve(asked, 'the list');

  const file = asked ?? found.files.at(0);
  const folders = foldersOf(column);
  const classes = folders && !rules.isGiven ? classListIn(file, folders) : undefined;
  if (folders && classes)
    return labelsInFolders(folders, { ...rules, lists: [classes], isGiven: true });
  try {
    const [source] = found.sources;
    if (source && !asked) return resolve(labelsInSources(found.sources), `'${source.file.name}'`);
    if (file) return resolve(await labelsInFile(file, column, rules), `'${file.name}'`);
  } catch (error) {
    const mustFit = asked || found.isAsked || rules.isGiven || error instanceof MisnumberedLabels;
    if (!isBadData(error) || mustFit) throw error;
    rules.warn({ code: 'labels-ignored', message: `The labels are not used. ${error.message}.` });
  }
  return folders && rules.scores ? labelsInFolders(folders, rules) : undefined;
}
