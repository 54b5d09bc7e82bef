// MediaPipe's .task bundle: an uncompressed ZIP of models, other files and further bundles. This
// finds where each member lies, in a worker.
import { checkLimit, LIMITS } from '../data/limits.js';
import { type DataFile, isBadData, readRange, withReader } from '../data/source.js';
import { listZip, type ZipFile } from '../data/zip.js';
import type { ByteRange } from '../engine/protocol.js';
import { BitpressError } from '../errors.js';

/** MediaPipe reads no compressed member, but a bundle that was zipped by hand may have some. */
const MOST_UNPACKED_BYTES = 2 ** 30;

const HEAD_BYTES = 256;
const MODEL_NAME = /\.tflite|\.task|TF_LITE_/;

export interface Listing {
  /** MediaPipe pads before the first member. Its web runtime knows a language model by that. */
  leadingZeros: number;
  members: ListedMember[];
}

export interface ListedMember {
  /** Within its own ZIP. */
  name: string;
  /** Its range of the ZIP around it, or its bytes if it was compressed. */
  place: ByteRange | Uint8Array;
  checksum: number;
  isModel: boolean;
  /** Of a bundle within the bundle. */
  inner?: Listing;
}

const headOf = (file: DataFile) =>
  withReader(file, (reader) => {
    const size = Math.min(reader.size, HEAD_BYTES);
    return String.fromCharCode(...readRange(reader, 0, size, file.name));
  });
const isModel = (head: string) => head.startsWith('TFL3', 4);
const zipStartOf = (head: string) => head.search(/[^\0]/);

/** None of another kind of file, such as Keras's ZIP, for which the engine has its own words. */
async function entriesOf(file: DataFile, head: string): Promise<ZipFile[]> {
  if (isModel(head) || !head.startsWith('PK\x03\x04', zipStartOf(head))) return [];
  const entries = await listZip(file, { bytes: 0, entries: 0 }).catch((error) => {
    if (!isBadData(error)) throw error;
    if (MODEL_NAME.test(head)) throw new BitpressError('malformed', error.message);
    return [];
  });
  return entries.some(({ path }) => MODEL_NAME.test(path.at(-1) ?? '')) ? entries : [];
}

/** Undefined for a file that is no ZIP, or has no model in it. */
export async function listBundle(
  file: DataFile,
  depth = 1,
  unpacked = { bytes: 0 },
): Promise<Listing | undefined> {
  if (depth > LIMITS.zipNesting) return undefined;
  const head = headOf(file);
  const members: ListedMember[] = [];
  for (const entry of await entriesOf(file, head)) {
    const place = withReader(entry, (reader) => {
      const { size } = reader;
      const offset = entry.storedOffset();
      if (offset !== undefined) {
        // Reaching a member's end checks its checksum, without holding it.
        readRange(reader, size, 0, entry.name);
        return { offset, size };
      }
      unpacked.bytes += size;
      const subject = `The compressed members of '${file.name}' unpack to at least`;
      checkLimit(subject, unpacked.bytes, 'bytes', MOST_UNPACKED_BYTES);
      return readRange(reader, 0, size, entry.name);
    });
    members.push({
      name: entry.path.slice(file.path.length).join('/'),
      ...{ place, checksum: entry.checksum, isModel: isModel(headOf(entry)) },
      inner: await listBundle(entry, depth + 1, unpacked),
    });
  }
  const hasModel = members.some((member) => member.isModel || member.inner);
  return hasModel ? { leadingZeros: zipStartOf(head), members } : undefined;
}
