// Data comes to an input in three steps: a DataFile holds Sources, a Source bound to an input is a
// Series of arrays, and the Dataset joins the Series of all inputs into samples.
import type { PostedFile } from '../engine/protocol.js';
import { BitpressError } from '../errors.js';
import type { NdArray, Warning } from '../types/common.js';
import type { ImageSettings, TableSummary } from '../types/data.js';
import type { PortInfo } from '../types/inspection.js';
import { openFile, type Reader, type WorkerHost } from '../worker/reader.js';
import type { Checkpoint } from './checkpoint/checkpoint.js';
import type { MelSettings } from './checkpoint/sound.js';
import type { LabelList } from './label-column.js';
import { checkLimit, LIMITS } from './limits.js';
import type { Headings, PostedData } from './protocol.js';

export interface DataFile {
  /** For messages. */
  name: string;
  /** Its folders and its own name. Any may name an input or a signature. */
  path: string[];
  /** The names that the caller gave it under, which count for more. */
  scope: string[];
  open(): Reader;
}

export interface Series {
  count: number;
  read(index: number): NdArray | Promise<NdArray>;
  origin(index: number): string;
  image?: ImageSettings;
  /** Of windows of sound, in hertz. */
  sampleRate?: number;
  /** A later `read` opens the file again. */
  close?(): void;
}

type PlainOptions = PostedData['options'];

export interface BindContext extends PlainOptions {
  host: WorkerHost;
  checkpoint?: Checkpoint;
  /** Gives the features as [bands, frames]. */
  logMel(sound: NdArray, settings: MelSettings): NdArray;
  /** By input: the first table's headings, which set the order of its columns. */
  headings: Map<string, Headings>;
  /** Another input of the model gets the sample rate of the sound. */
  takesRate?: boolean;
  warn(warning: Warning): void;
}

export interface Source {
  file: DataFile;
  /** Its name inside a file that holds several arrays. */
  key: string[];
  kind: 'array' | 'table' | 'image' | 'audio' | 'text';
  /** Of an array's stored values. */
  type?: NdArray['type'];
  /** What it reads of tables. Only running text spans several. */
  tables?: TableSummary[];
  /** Refuses an input that the contents do not fit. */
  bind(port: PortInfo, context: BindContext): Series;
  /** All the contents, where they could be labels. */
  whole?(): NdArray;
  /** In its place, for a table's column, which may hold names. */
  labels?(): LabelList;
}

export function postedDataFile(file: PostedFile, scope: string[], host: WorkerHost): DataFile {
  return { name: file.name, path: file.name.split('/'), scope, open: () => openFile(host, file) };
}

export function badData(message: string): never {
  throw new BitpressError('bad-data', message);
}

export const isBadData = (error: unknown): error is BitpressError =>
  error instanceof BitpressError && error.kind === 'bad-data';

export const quoteAll = (names: string[], most = 8) =>
  names
    .slice(0, most)
    .map((name) => `'${name}'`)
    .join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');

export const titleOf = ({ file, key }: Pick<Source, 'file' | 'key'>) =>
  key.length > 0 ? `'${key.join('/')}' in '${file.name}'` : `'${file.name}'`;

export function withReader<T>(file: DataFile, use: (reader: Reader) => T): T {
  const reader = file.open();
  try {
    return use(reader);
  } finally {
    reader.close?.();
  }
}

export function readRange(reader: Reader, offset: number, size: number, name: string) {
  if (offset < 0 || offset + size > reader.size) {
    badData(`'${name}' is cut short: it ends at byte ${reader.size}, but needs ${offset + size}`);
  }
  const bytes = new Uint8Array(size);
  reader.read(offset, bytes);
  return bytes;
}

export function readWhole(file: DataFile) {
  return withReader(file, (reader) => {
    checkLimit(`'${file.name}' has`, reader.size, 'bytes', LIMITS.wholeFileBytes);
    return readRange(reader, 0, reader.size, file.name);
  });
}

/** Excel's "Unicode text" and PowerShell's output are UTF-16, and say so in a byte-order mark. */
export function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

export const refuseEncoding = (name: string): never =>
  badData(`'${name}' is not UTF-8 text. Save it as UTF-8.`);

/** With `fatal`, bytes that the encoding lacks are refused instead of replaced. */
export function decodeText(
  bytes: Uint8Array,
  name: string,
  encoding = encodingOf(bytes),
  fatal = false,
): string {
  let text;
  try {
    text = new TextDecoder(encoding, { fatal }).decode(bytes);
  } catch {
    return refuseEncoding(name);
  }
  return text.includes('\0') ? refuseEncoding(name) : text;
}

export const readWholeText = (file: DataFile) => decodeText(readWhole(file), file.name);
