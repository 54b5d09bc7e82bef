// Nested lists of numbers, in objects by name: { "x": [...] } or [{ "x": ... }, ...].
import { elementCount } from '../arrays.js';
import { messageOf } from '../errors.js';
import type { NdArray } from '../types/common.js';
import { arraySource, inMemory } from './array-source.js';
import { labelOf } from './label-column.js';
import { checkLimit, LIMITS } from './limits.js';
import { isLabelName } from './names.js';
import { badData, type DataFile, readWholeText, type Source, titleOf } from './source.js';

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function firstLeaf(value: unknown, title: string): { shape: number[]; leaf: unknown } {
  const shape: number[] = [];
  for (; Array.isArray(value); value = value[0]) {
    checkLimit(`${title} nests at least`, shape.push(value.length), 'levels', LIMITS.jsonNesting);
  }
  return { shape, leaf: value };
}

const hasShape = (value: unknown, shape: number[], axis = 0): boolean =>
  Array.isArray(value)
    ? value.length === shape[axis] && value.every((item) => hasShape(item, shape, axis + 1))
    : axis === shape.length;

/** Undefined when lists at one depth differ in length. JSON has no NaN, so null stands for it. */
export function arrayFromLists(value: unknown, title: string): NdArray | undefined {
  const { shape } = firstLeaf(value, title);
  if (!hasShape(value, shape)) return undefined;
  const data = new Float64Array(elementCount(shape));
  let next = 0;
  const visit = (item: unknown) => {
    if (Array.isArray(item)) item.forEach(visit);
    else if (typeof item === 'number' || typeof item === 'boolean') data[next++] = Number(item);
    else if (item === null) data[next++] = NaN;
    else badData(`${title} holds ${JSON.stringify(item)?.slice(0, 40)}, which is not a number`);
  };
  visit(value);
  return { type: 'float64', shape, data };
}

function listSources(file: DataFile, key: string[], list: unknown[]): Source[] {
  const place = { file, key, kind: 'table' as const };
  const title = titleOf(place);
  const stacked = arrayFromLists(list, title);
  if (stacked) return [arraySource(place, inMemory(stacked), { flat: true })];
  // Samples of unlike length, as a dynamic input takes them.
  return list.map((item, index) => {
    const name = `${file.name}[${index}]`;
    const array =
      arrayFromLists(item, title) ?? badData(`The lists in sample ${index} of ${title} are ragged`);
    const source = arraySource({ ...place, file: { ...file, name } }, inMemory(array), {
      flat: true,
      single: true,
    });
    return { ...source, file };
  });
}

function sourcesIn(file: DataFile, key: string[], value: unknown): Source[] {
  checkLimit(`'${file.name}' nests at least`, key.length, 'levels', LIMITS.jsonNesting);
  if (isRecord(value)) {
    return Object.entries(value).flatMap(([name, item]) => sourcesIn(file, [...key, name], item));
  }
  if (!Array.isArray(value)) return [];
  const title = titleOf({ file, key });
  const { shape, leaf } = firstLeaf(value, title);
  if (typeof leaf === 'string' && shape.length === 1 && isLabelName(key.at(-1) ?? '')) {
    const labels = () => value.map((name) => labelOf(String(name ?? '')));
    return [
      {
        file,
        key,
        kind: 'table',
        labels,
        bind: () => badData(`${title} holds names, not numbers`),
      },
    ];
  }
  // Notes beside the data, such as file names.
  if (typeof leaf === 'string' && shape.length === 1 && key.length > 0) return [];
  if (!isRecord(value[0])) return listSources(file, key, value);
  // A note may be null or absent in most records.
  const isNote = (name: string) =>
    !isLabelName(name) &&
    value.every((record) => !isRecord(record) || typeof (record[name] ?? '') === 'string');
  return Object.keys(value[0]).flatMap((name) => {
    if (isNote(name)) return [];
    const column = value.map((record, index) =>
      isRecord(record) && Object.hasOwn(record, name)
        ? record[name]
        : badData(`Sample ${index} of ${title} lacks '${name}', which sample 0 has`),
    );
    return sourcesIn(file, [...key, name], column);
  });
}

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|Infinity/g;
const AS_JSON: Record<string, string | undefined> = { NaN: 'null', Infinity: '1e999' };

/** Python writes NaN and -Infinity, as in a mask, although JSON has neither. */
export function parseJson(text: string, title: string): unknown {
  try {
    return JSON.parse(text.replace(STRING_OR_NON_FINITE, (token) => AS_JSON[token] ?? token));
  } catch (error) {
    return badData(`${title} is not valid JSON: ${messageOf(error).replace(/\s+/g, ' ')}`);
  }
}

/** With `lines`, each line is one sample. `name` is the key of a list that has none. */
export function jsonSources(file: DataFile, lines: boolean, name?: string): Source[] {
  const text = readWholeText(file);
  const parseLine = (line: string, at: number) =>
    line.trim() ? [parseJson(line, `Line ${at + 1} of '${file.name}'`)] : [];
  const value = lines
    ? text.split(/\r\n?|\n/).flatMap(parseLine)
    : parseJson(text, `'${file.name}'`);
  const sources = sourcesIn(file, name ? [name] : [], value);
  return sources.length > 0 ? sources : badData(`'${file.name}' holds no lists of numbers`);
}
