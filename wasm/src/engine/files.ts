import { host } from '#host';
import { withOwnBuffer } from '../arrays.js';
import { decodeText } from '../data/source.js';
import { BitpressError, ioError } from '../errors.js';
import type { FileInput, FileOutput, WholeFile } from '../types/common.js';
import type { Destination } from './host.js';
import type { ByteRange, PostedFile } from './protocol.js';

const LARGEST_TEXT_BYTES = 2 ** 26;

export const isFileInput = (value: unknown): value is WholeFile =>
  typeof value === 'string' ||
  value instanceof Uint8Array ||
  value instanceof ArrayBuffer ||
  value instanceof Blob;

/** `role` names the file in messages when it has no name of its own. */
export async function postFile(file: FileInput, role: string): Promise<PostedFile> {
  if (typeof file === 'string') return host.postPath(file);
  if (file instanceof Uint8Array) return { name: role, bytes: withOwnBuffer(file) };
  if (file instanceof ArrayBuffer) return { name: role, bytes: new Uint8Array(file) };
  if (file instanceof Blob) {
    const { webkitRelativePath, name } = file as Partial<File>;
    return host.postBlob(file, webkitRelativePath || name || role);
  }
  // A job notes its descriptor in the posted file, so each gets a copy.
  if (file instanceof Object && 'posted' in file) return { ...(file.posted as PostedFile) };
  throw new BitpressError('bad-argument', `The ${role} must be a Uint8Array, a Blob or a path`);
}

/** A range of a file, as a file of its own. A path or a Blob is not read for it. */
export async function partOf(
  file: PostedFile,
  { offset, size }: ByteRange,
  name: string,
): Promise<PostedFile> {
  const end = offset + size;
  if ('bytes' in file) return { name, bytes: withOwnBuffer(file.bytes.subarray(offset, end)) };
  if ('blob' in file) return host.postBlob(file.blob.slice(offset, end), name);
  return { name, path: file.path, range: { offset: (file.range?.offset ?? 0) + offset, size } };
}

/** A small text file, such as a recipe. A byte-order mark is dropped. */
export async function readText(file: WholeFile): Promise<string> {
  let bytes;
  if (typeof file === 'string') bytes = await host.readPath(file, LARGEST_TEXT_BYTES);
  else
    bytes = file instanceof Blob ? await file.slice(0, LARGEST_TEXT_BYTES + 1).arrayBuffer() : file;
  if (bytes.byteLength > LARGEST_TEXT_BYTES) {
    const name = typeof file === 'string' ? `'${file}'` : 'The file';
    throw new BitpressError(
      'limit',
      `${name} is larger than ${LARGEST_TEXT_BYTES / 2 ** 20} MiB, the limit for a recipe or a spec`,
    );
  }
  return decodeText(new Uint8Array(bytes), typeof file === 'string' ? file : 'the file');
}

async function openDestination(output: FileOutput): Promise<Destination> {
  if (typeof output === 'string') return host.createPath(output);
  const refuse = (error: unknown) => {
    throw ioError('write the output', error);
  };
  const stream = 'createWritable' in output ? await output.createWritable().catch(refuse) : output;
  const writer = stream.getWriter();
  return {
    write: (piece) => writer.write(piece).catch(refuse),
    commit: () => writer.close().catch(refuse),
    discard: (reason) => writer.abort(reason),
  };
}

/** Lets `write` fill the output, which is kept only if `write` succeeds. */
export async function writeTo<T>(
  output: FileOutput,
  write: (destination: Destination) => Promise<T>,
): Promise<T> {
  const destination = await openDestination(output);
  try {
    const result = await write(destination);
    await destination.commit();
    return result;
  } catch (error) {
    // The first failure is the one to report.
    await destination.discard(error).catch(() => {});
    throw error;
  }
}

export function writeText(output: FileOutput, text: string): Promise<void> {
  return writeTo(output, (destination) => destination.write(new TextEncoder().encode(text)));
}
