// A .task bundle on the caller's thread, where each member is a file that the engine can read.
import crc32 from 'crc-32';
import { type Contents, fileContents } from '../engine/contents.js';
import { partOf, postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import type { PostedFile } from '../engine/protocol.js';
import { pullPieces } from '../engine/reply-file.js';
import type { FileInput, JobOptions } from '../types/common.js';
import type { ListedMember, Listing } from './members.js';
import { zipContents, type ZipEntry } from './zip-writer.js';

/** The name under which MediaPipe and LiteRT-LM look for a language model. */
export const DECODER = 'TF_LITE_PREFILL_DECODE';

export interface Member extends Omit<ListedMember, 'place' | 'inner'> {
  file: PostedFile;
  size: number;
  inner?: Bundle;
}

export interface Bundle {
  leadingZeros: number;
  members: Member[];
}

async function locate({ leadingZeros, members: listed }: Listing, zip: PostedFile) {
  const members: Member[] = [];
  for (const { place, inner, ...member } of listed) {
    const name = `${zip.name}/${member.name}`;
    const isHeld = place instanceof Uint8Array;
    const file = isHeld ? { name, bytes: place } : await partOf(zip, place, name);
    const size = isHeld ? place.length : place.size;
    members.push({ ...member, file, size, inner: inner && (await locate(inner, file)) });
  }
  const named = (wanted: string) => members.find(({ name }) => name === wanted)?.file;
  const decoder = named(DECODER);
  if (decoder) {
    decoder.bundled = {
      tokenizer: named('TOKENIZER_MODEL'),
      metadata: named('METADATA'),
      embedder: named('TF_LITE_EMBEDDER'),
      perLayerEmbedder: named('TF_LITE_PER_LAYER_EMBEDDER'),
    };
  }
  return { leadingZeros, members };
}

/** Undefined for any other file. */
export async function openBundle(engine: Engine, input: FileInput): Promise<Bundle | undefined> {
  const file = await postFile(input, 'model');
  const listing = await engine.run('listBundle', file);
  return listing && locate(listing, file);
}

/** By their paths through the bundles, as in "hand_landmarker.task/hand_detector.tflite". */
export function modelsIn({ members }: Bundle, prefix = ''): Map<string, Member> {
  return new Map(
    members.flatMap((member): [string, Member][] => {
      if (member.inner) return [...modelsIn(member.inner, `${prefix}${member.name}/`)];
      return member.isModel ? [[prefix + member.name, member]] : [];
    }),
  );
}

/** The decoder of a bundle that holds one, and any other file as it is. */
export async function decoderIn(engine: Engine, file: PostedFile): Promise<PostedFile> {
  const bundle = await openBundle(engine, { posted: file });
  return bundle?.members.find(({ name }) => name === DECODER)?.file ?? file;
}

/** A header comes before its member, so the member is read once for this and once to be written. */
async function checksumOf(contents: Contents, { signal }: JobOptions) {
  let sum = 0;
  await pullPieces(contents, { signal }, (piece) => void (sum = crc32.buf(piece, sum)));
  return sum >>> 0;
}

/** The bundle with new contents for some members. The others are copied by `engine`. */
export async function packBundle(
  engine: Engine,
  bundle: Bundle,
  replaced: Map<Member, Contents>,
  options: JobOptions,
): Promise<Contents> {
  const entries: ZipEntry[] = [];
  for (const member of bundle.members) {
    const { name, inner, file, size, checksum } = member;
    const made = inner ? await packBundle(engine, inner, replaced, options) : replaced.get(member);
    entries.push(
      made
        ? { name, contents: made, checksum: await checksumOf(made, options) }
        : { name, contents: fileContents(engine, file, size), checksum },
    );
  }
  return zipContents(entries, bundle.leadingZeros);
}
