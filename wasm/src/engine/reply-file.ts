// Hands a result to the caller. Pulling it piece by piece keeps memory flat however large the file
// is, and lets a slow destination set the pace.
import { BitpressError } from '../errors.js';
import type { OutputBytes, OutputOptions } from '../types/common.js';
import { type Contents, type Piece, replyContents } from './contents.js';
import { writeTo } from './files.js';
import type { Engine } from './job.js';

export async function pullPieces(
  contents: Contents,
  { onProgress, signal }: OutputOptions,
  take: (piece: Piece, offset: number) => void | Promise<void>,
) {
  let offset = 0;
  for await (const piece of contents.pieces()) {
    // A stream may take over the piece's buffer, which leaves the piece empty.
    const end = offset + piece.length;
    await take(piece, offset);
    offset = end;
    onProgress?.({ stage: 'write', done: offset, total: contents.size });
    signal?.throwIfAborted();
  }
}

function allocate(size: number) {
  try {
    return new Uint8Array(size);
  } catch {
    throw new BitpressError(
      'out-of-memory',
      `The result of ${size} bytes does not fit in memory. Give an output to stream it to.`,
    );
  }
}

/** Returns the file, or streams it to `options.output`. */
export async function deliver<Options extends OutputOptions>(
  contents: Contents,
  options: Options,
): Promise<OutputBytes<Options>> {
  if (options.output) {
    await writeTo(options.output, ({ write }) => pullPieces(contents, options, write));
    return undefined as OutputBytes<Options>;
  }
  const bytes = allocate(contents.size);
  await pullPieces(contents, options, (piece, offset) => bytes.set(piece, offset));
  return bytes as OutputBytes<Options>;
}

/** Delivers the file of the engine's last reply. */
export const deliverFile = <Options extends OutputOptions>(
  engine: Engine,
  fileSize: number,
  options: Options,
) => deliver(replyContents(engine, fileSize), options);
