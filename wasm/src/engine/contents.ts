// Files that are read piece by piece, wherever their bytes are, so that none is ever held whole.
import type { Engine } from './job.js';
import type { PostedFile } from './protocol.js';

const PIECE_BYTES = 2 ** 21;

/** Asked for ahead, so that the engine computes while a piece is being written. */
const PIECES_AHEAD = 3;

export type Piece = Uint8Array<ArrayBuffer>;

export interface Contents {
  size: number;
  /** Each call starts at the first byte. The caller may keep or give away each piece's buffer. */
  pieces(): AsyncIterable<Piece>;
}

function fromRanges(size: number, read: (offset: number, size: number) => Promise<Piece>) {
  async function* pieces() {
    const asked: Promise<Piece>[] = [];
    for (let offset = 0; offset < size; offset += PIECE_BYTES) {
      const piece = read(offset, Math.min(PIECE_BYTES, size - offset));
      // After a failure the later pieces are never awaited.
      piece.catch(() => {});
      if (asked.push(piece) === PIECES_AHEAD) yield await (asked.shift() as Promise<Piece>);
    }
    for (const piece of asked) yield await piece;
  }
  return { size, pieces };
}

export const heldContents = (bytes: Uint8Array): Contents =>
  fromRanges(bytes.length, async (offset, size) => {
    return new Uint8Array(bytes.subarray(offset, offset + size));
  });

/** The file of the engine's last reply, whose bytes it computes only as they are asked for. */
export const replyContents = (engine: Engine, fileSize: number): Contents =>
  fromRanges(fileSize, async (offset, size) => {
    const { arrays } = await engine.call('readReplyFile', { options: { offset, size } });
    return arrays[0].data as Piece;
  });

export const fileContents = (engine: Engine, file: PostedFile, fileSize: number): Contents =>
  'bytes' in file
    ? heldContents(file.bytes)
    : fromRanges(fileSize, (offset, size) => engine.run('readRange', { ...file }, offset, size));

export const joinContents = (parts: Contents[]): Contents => ({
  size: parts.reduce((sum, { size }) => sum + size, 0),
  async *pieces() {
    for (const part of parts) yield* part.pieces();
  },
});
