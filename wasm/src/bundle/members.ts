// MediaPipe's .task bundle: an uncompressed ZIP of models, other files and further bundles.
import { checkLimit, LIMITS } from '../data/limits.js';
import { type DataFile, isBadData, readRange, withReader } from '../data/source.js';
import { listZip } from '../data/zip.js';
import { BitpressError } from '../errors.js';

/** It is held in memory, and so is the result. */
const LARGEST_BUNDLE_BYTES = 2 ** 30;

/** Models are mapped in place. MediaPipe aligns them to 4 bytes, and their weights assume 16. */
const ALIGNMENT = 16;
const LOCAL_HEADER_BYTES = 30;
const PADDING_FIELD = { id: 0xd935, headerBytes: 4 };

const HEAD_BYTES = 256;
const MODEL_NAME = /\.tflite|\.task|TF_LITE_/;

export interface Member {
  /** Within its own ZIP. */
  name: string;
  bytes: Uint8Array;
  /** Of a bundle within the bundle. */
  members?: Member[];
}

const textOf = (bytes: Uint8Array) => String.fromCharCode(...bytes);
const isModel = (bytes: Uint8Array) => textOf(bytes.subarray(4, 8)) === 'TFL3';

/** None of another kind of file, such as Keras's ZIP, for which the engine has its own words. */
async function entriesOf(file: DataFile): Promise<DataFile[]> {
  const start = withReader(file, (reader) =>
    readRange(reader, 0, Math.min(reader.size, HEAD_BYTES), file.name),
  );
  // MediaPipe pads before the first entry, to align it.
  if (isModel(start) || !textOf(start).replace(/^\0+/, '').startsWith('PK\x03\x04')) return [];
  const entries = await listZip(file, { bytes: 0, entries: 0 }).catch((error) => {
    if (!isBadData(error)) throw error;
    if (MODEL_NAME.test(textOf(start))) throw new BitpressError('malformed', error.message);
    return [];
  });
  return entries.some(({ path }) => MODEL_NAME.test(path.at(-1) ?? '')) ? entries : [];
}

/** Undefined for a file that is no ZIP, or has no model in it. */
export async function readBundle(file: DataFile, depth = 1): Promise<Member[] | undefined> {
  if (depth > LIMITS.zipNesting) return undefined;
  const members: Member[] = [];
  let total = 0;
  for (const entry of await entriesOf(file)) {
    const bytes = withReader(entry, (reader) => {
      total += reader.size;
      checkLimit(`The bundle '${file.name}' holds at least`, total, 'bytes', LARGEST_BUNDLE_BYTES);
      return readRange(reader, 0, reader.size, entry.name);
    });
    const name = entry.path.slice(file.path.length).join('/');
    members.push({ name, bytes, members: await readBundle(entry, depth + 1) });
  }
  return modelsIn(members).size > 0 ? members : undefined;
}

/** By their paths through the bundles, as in "hand_landmarker.task/hand_detector.tflite". */
export function modelsIn(members: Member[], prefix = ''): Map<string, Member> {
  return new Map(
    members.flatMap((member): [string, Member][] => {
      if (member.members) return [...modelsIn(member.members, `${prefix}${member.name}/`)];
      return isModel(member.bytes) ? [[prefix + member.name, member]] : [];
    }),
  );
}

/** The same members always give the same bytes. */
export async function writeBundle(members: Member[]): Promise<Uint8Array<ArrayBuffer>> {
  const { zipSync } = await import('../data/fflate.js');
  const entries: Parameters<typeof zipSync>[0] = Object.create(null);
  let offset = 0;
  for (const member of members) {
    const bytes = member.members ? await writeBundle(member.members) : member.bytes;
    offset +=
      LOCAL_HEADER_BYTES + new TextEncoder().encode(member.name).length + PADDING_FIELD.headerBytes;
    const padding = new Uint8Array(-offset & (ALIGNMENT - 1));
    entries[member.name] = [bytes, { extra: { [PADDING_FIELD.id]: padding } }];
    offset += padding.length + bytes.length;
  }
  return zipSync(entries, { level: 0, mtime: new Date(1980, 0, 2) }) as Uint8Array<ArrayBuffer>;
}
