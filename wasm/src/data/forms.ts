// Tells the form of a data file from its name or its first bytes.

export type Form = 'npy' | 'zip' | 'image' | 'wav' | 'raw' | 'csv' | 'json' | 'jsonl' | 'pickle';

const BY_NAME: [RegExp, Form][] = [
  [/\.(png|jpe?g|jfif|webp|bmp|gif|tiff?)$/i, 'image'],
  [/\.wave?$/i, 'wav'],
  [/\.(bin|raw)$/i, 'raw'],
  [/\.(csv|tsv)$/i, 'csv'],
  [/\.json$/i, 'json'],
  [/\.(jsonl|ndjson)$/i, 'jsonl'],
];

/** On a file's first bytes, read as Latin-1. */
const BY_CONTENT: [RegExp, Form][] = [
  [/^\x93NUMPY/, 'npy'],
  [/^PK\W\W/, 'zip'],
  [/^(\x89PNG|\xff\xd8\xff|RIFF.{4}WEBP|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4})/s, 'image'],
  [/^(RIFF|RIFX|RF64).{4}WAVE/s, 'wav'],
  [/^\x80/, 'pickle'],
  [/^(\xef\xbb\xbf)?\s*[[{]/, 'json'],
];

export const formByName = (name: string) => BY_NAME.find(([pattern]) => pattern.test(name))?.[1];
export const formByContent = (start: string) =>
  BY_CONTENT.find(([pattern]) => pattern.test(start))?.[1];
export const promisesArrays = (name: string) => /\.(npy|npz|zip)$/i.test(name);

export const isTextName = (name: string) => /\.(txt|text|md)$/i.test(name);

/** Whether a file of this name is read when it lies in a folder of samples. */
export const isDataName = (name: string) =>
  formByName(name) !== undefined || promisesArrays(name) || isTextName(name);
