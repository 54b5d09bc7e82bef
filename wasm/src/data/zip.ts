// Reads a ZIP by range. The libraries for this need all of it in memory, or are asynchronous.
import type { Inflate } from 'fflate';
import { messageOf } from '../errors.js';
import type { Reader } from '../worker/reader.js';
import { checksumGuard } from './checksum.js';
import { checkLimit, LIMITS } from './limits.js';
import { badData, type DataFile, readRange, withReader } from './source.js';

const END_RECORD = { signature: 0x06054b50, bytes: 22, longestComment: 0xffff };
const END_LOCATOR_64 = { signature: 0x07064b50, bytes: 20 };
const DIRECTORY_ENTRY = { signature: 0x02014b50, bytes: 46 };
const LOCAL_HEADER_BYTES = 30;
const METHOD = { stored: 0, deflated: 8 };
const SEE_ZIP64_FIELD = 0xffffffff;

/** Deflate expands at most 1032 times, so one step yields at most 34 MB. */
const INFLATE_STEP_BYTES = 2 ** 15;

interface Entry {
  name: string;
  encrypted: boolean;
  method: number;
  checksum: number;
  size: number;
  packedSize: number;
  headerOffset: number;
}

const viewRange = (...range: Parameters<typeof readRange>) =>
  new DataView(readRange(...range).buffer);
const uint64 = (view: DataView, offset: number) => Number(view.getBigUint64(offset, true));

/** `prefix`: the bytes before the ZIP that its offsets do not count, as where it follows a model. */
function readDirectory(reader: Reader, name: string): { view: DataView; prefix: number } {
  const tailSize = Math.min(reader.size, END_RECORD.bytes + END_RECORD.longestComment);
  const tail = viewRange(reader, reader.size - tailSize, tailSize, name);
  let end = tailSize - END_RECORD.bytes;
  while (end >= 0 && tail.getUint32(end, true) !== END_RECORD.signature) end--;
  if (end < 0) badData(`'${name}' is a ZIP that is cut short: its directory is missing`);

  let [size, offset] = [tail.getUint32(end + 12, true), tail.getUint32(end + 16, true)];
  let prefix = Math.max(reader.size - tailSize + end - size - offset, 0);
  const locator = end - END_LOCATOR_64.bytes;
  if (locator >= 0 && tail.getUint32(locator, true) === END_LOCATOR_64.signature) {
    const record = viewRange(reader, uint64(tail, locator + 8), 56, name);
    [size, offset, prefix] = [uint64(record, 40), uint64(record, 48), 0];
  }
  checkLimit(`The directory of '${name}' has`, size, 'bytes', LIMITS.wholeFileBytes);
  return { view: viewRange(reader, prefix + offset, size, name), prefix };
}

/** The ZIP64 extra field holds, in order, those of the three values that did not fit. */
function widen(values: number[], view: DataView, extras: number, extrasEnd: number) {
  for (let at = extras; at + 4 <= extrasEnd; at += 4 + view.getUint16(at + 2, true)) {
    if (view.getUint16(at, true) !== 1) continue;
    let next = at - 4;
    return values.map((value) => (value === SEE_ZIP64_FIELD ? uint64(view, (next += 8)) : value));
  }
  return values;
}

function parseDirectory({ view, prefix }: ReturnType<typeof readDirectory>, name: string): Entry[] {
  const entries: Entry[] = [];
  for (let at = 0; at < view.byteLength;) {
    if (view.getUint32(at, true) !== DIRECTORY_ENTRY.signature) throw new RangeError();
    const nameStart = at + DIRECTORY_ENTRY.bytes;
    const extras = nameStart + view.getUint16(at + 28, true);
    const extrasEnd = extras + view.getUint16(at + 30, true);
    const narrow = [24, 20, 42].map((field) => view.getUint32(at + field, true));
    const [size, packedSize, headerOffset] = widen(narrow, view, extras, extrasEnd);
    entries.push({
      name: new TextDecoder().decode(new Uint8Array(view.buffer, nameStart, extras - nameStart)),
      encrypted: (view.getUint16(at + 8, true) & 1) === 1,
      method: view.getUint16(at + 10, true),
      checksum: view.getUint32(at + 16, true),
      size,
      packedSize,
      headerOffset: prefix + headerOffset,
    });
    checkLimit(`'${name}' has at least`, entries.length, 'entries', LIMITS.zipEntries);
    at = extrasEnd + view.getUint16(at + 32, true);
  }
  return entries;
}

/** Holds one step's output at a time. Reading backwards starts the stream again. */
function inflatingReader(packed: Reader, size: number, name: string, Stream: typeof Inflate) {
  let stream: Inflate | undefined;
  let pieces: Uint8Array[] = [];
  let start = 0;
  let consumed = 0;

  function inflateStep() {
    if (consumed === packed.size) badData(`'${name}' is damaged: it unpacks to too few bytes`);
    const step = Math.min(INFLATE_STEP_BYTES, packed.size - consumed);
    const bytes = readRange(packed, consumed, step, name);
    consumed += step;
    stream ??= new Stream((piece) => pieces.push(piece));
    try {
      stream.push(bytes, consumed === packed.size);
    } catch (error) {
      badData(`'${name}' is damaged: ${messageOf(error)}`);
    }
  }

  function read(offset: number, into: Uint8Array) {
    if (offset < start) [stream, pieces, start, consumed] = [undefined, [], 0, 0];
    for (let done = 0; done < into.length;) {
      const skip = offset + done - start;
      if (pieces.length === 0) {
        inflateStep();
      } else if (skip >= pieces[0].length) {
        start += pieces[0].length;
        pieces.shift();
      } else {
        const part = pieces[0].subarray(skip, skip + into.length - done);
        into.set(part, done);
        done += part.length;
      }
    }
  }

  return { size, read, close: packed.close };
}

function dataOffsetOf(reader: Reader, { headerOffset }: Entry, zipName: string) {
  const header = viewRange(reader, headerOffset, LOCAL_HEADER_BYTES, zipName);
  const variable = header.getUint16(26, true) + header.getUint16(28, true);
  return headerOffset + LOCAL_HEADER_BYTES + variable;
}

function openEntry(zip: DataFile, entry: Entry, name: string, Stream?: typeof Inflate): Reader {
  if (entry.encrypted) badData(`'${name}' is encrypted. Unpack the ZIP first.`);
  if (entry.method !== METHOD.stored && entry.method !== METHOD.deflated) {
    badData(`'${name}' is packed with ZIP method ${entry.method}, not deflate. Unpack it first.`);
  }
  const reader = zip.open();
  try {
    const start = dataOffsetOf(reader, entry, zip.name);
    readRange(reader, start + entry.packedSize, 0, zip.name);
    const packed: Reader = {
      size: entry.packedSize,
      read: (offset, into) => reader.read(start + offset, into),
      close: reader.close,
    };
    return Stream && entry.method === METHOD.deflated
      ? inflatingReader(packed, entry.size, name, Stream)
      : packed;
  } catch (error) {
    reader.close?.();
    throw error;
  }
}

/** What the ZIPs of one data set have claimed so far, nested ones included. */
export interface ZipTotals {
  bytes: number;
  entries: number;
}

export interface ZipFile extends DataFile {
  /** The CRC-32 that the directory gives. */
  checksum: number;
  /** Where its bytes lie in the ZIP, unless they are compressed. */
  storedOffset(): number | undefined;
}

export async function listZip(zip: DataFile, used: ZipTotals): Promise<ZipFile[]> {
  const directory = withReader(zip, (reader) => readDirectory(reader, zip.name));
  let entries: Entry[];
  try {
    entries = parseDirectory(directory, zip.name).filter(({ name }) => !/[/\\]$/.test(name));
  } catch (error) {
    if (error instanceof RangeError) badData(`'${zip.name}' is a ZIP with a damaged directory`);
    throw error;
  }
  const deflated = entries.filter(({ method }) => method === METHOD.deflated);
  used.bytes += deflated.reduce((sum, { size }) => sum + size, 0);
  used.entries += entries.length;
  checkLimit(
    `With '${zip.name}' the data unpacks to`,
    used.bytes,
    'bytes',
    LIMITS.unpackedZipBytes,
  );
  checkLimit(`With '${zip.name}' the data has`, used.entries, 'ZIP entries', LIMITS.zipEntries);

  const Stream = deflated.length > 0 ? (await import('./fflate.js')).Inflate : undefined;
  return entries.map((entry) => {
    const inside = entry.name.split(/[/\\]/).filter((part) => part !== '.' && part !== '');
    const name = [zip.name, ...inside].join('/');
    const guard = checksumGuard(entry.checksum, name);
    return {
      name,
      scope: zip.scope,
      path: [...zip.path, ...inside],
      open: () => guard(openEntry(zip, entry, name, Stream)),
      checksum: entry.checksum,
      storedOffset: () =>
        entry.method === METHOD.stored
          ? withReader(zip, (reader) => dataOffsetOf(reader, entry, zip.name))
          : undefined,
    };
  });
}
