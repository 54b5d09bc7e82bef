// The engine computes a result's bytes only as they are asked for. Pulling them piece by piece
// keeps memory flat however large the file is, and lets a slow destination set the pace.
import { BitpressError } from '../errors.js';
import type { OutputBytes, OutputOptions } from '../types/common.js';
import { writeTo } from './files.js';
import type { Engine } from './job.js';

const PIECE_BYTES = 2 ** 21;

/** Asked for ahead, so that the engine computes while a piece is being written. */
const PIECES_AHEAD = 3;

type Piece = Uint8Array<ArrayBuffer>;

async function pullPieces(
  engine: Engine,
  fileSize: number,
  { onProgress, signal }: OutputOptions,
  take: (piece: Piece, offset: number) => void | Promise<void>,
) {
  const asked: Promise<Piece>[] = [];
  let askedUpTo = 0;
  for (let offset = 0; offset < fileSize;) {
    for (; asked.length < PIECES_AHEAD && askedUpTo < fileSize; askedUpTo += PIECE_BYTES) {
      const options = { offset: askedUpTo, size: Math.min(PIECE_BYTES, fileSize - askedUpTo) };
      const piece = engine.call('readReplyFile', { options }).then(({ arrays }) => arrays[0].data);
      // After a failure the later pieces are never awaited.
      piece.catch(() => {});
      asked.push(piece as Promise<Piece>);
    }
    const piece = await (asked.shift() as Promise<Piece>);
    const end = offset + piece.length;
    await take(piece, offset);
    offset = end;
    onProgress?.({ stage: 'write', done: offset, total: fileSize });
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

/** The same for a file that is in memory already. */
export async function deliverBytes<Options extends OutputOptions>(
  bytes: Piece,
  options: Options,
): Promise<OutputBytes<Options>> {
  const { output, onProgress, signal } = options;
  const total = bytes.length;
  async function eachPiece(take?: (piece: Piece) => Promise<void>) {
    for (let done = 0; done < total;) {
      // A copy, since a stream may take over the buffer that it is given.
      await take?.(bytes.slice(done, done + PIECE_BYTES));
      done = Math.min(done + PIECE_BYTES, total);
      onProgress?.({ stage: 'write', done, total });
      signal?.throwIfAborted();
    }
  }
  await (output ? writeTo(output, ({ write }) => eachPiece(write)) : eachPiece());
  return (output ? undefined : bytes) as OutputBytes<Options>;
}

/** Returns the file of the engine's last reply, or streams it to `options.output`. */
export async function deliverFile<Options extends OutputOptions>(
  engine: Engine,
  fileSize: number,
  options: Options,
): Promise<OutputBytes<Options>> {
  if (options.output) {
    await writeTo(options.output, ({ write }) => pullPieces(engine, fileSize, options, write));
    return undefined as OutputBytes<Options>;
  }
  const bytes = allocate(fileSize);
  await pullPieces(engine, fileSize, options, (piece, offset) => bytes.set(piece, offset));
  return bytes as OutputBytes<Options>;
}
