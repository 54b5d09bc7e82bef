import type { PostedFile } from '../engine/protocol.js';

/** A file read synchronously, by range. */
export interface Reader {
  readonly size: number;
  /** In Node, of an open file, which the engine's threads then read for themselves. */
  readonly descriptor?: number;
  /** Where the contents begin in the descriptor's file. */
  readonly start?: number;
  /** Precondition: the range lies within `size`. */
  read(offset: number, into: Uint8Array): void;
  close?(): void;
}

export interface Pixels {
  width: number;
  height: number;
  /** Four levels of 0 to 255 a pixel, upright, with no colour profile applied. */
  rgba: Uint8Array | Uint8ClampedArray | Float32Array;
}

/** What differs between Node and browsers in a worker. */
export interface WorkerHost {
  post(message: unknown, transfer?: ArrayBuffer[]): void;
  /** Opens a path in Node, and a Blob in a browser. */
  open(file: PostedFile): Reader;
  decodeImage(bytes: Uint8Array<ArrayBuffer>): Promise<Pixels>;
  readDescriptor?(descriptor: number, offset: number, into: Uint8Array): void;
}

export function bytesReader(bytes: Uint8Array): Reader {
  return {
    size: bytes.length,
    read: (offset, into) => into.set(bytes.subarray(offset, offset + into.length)),
  };
}

export const openFile = (host: WorkerHost, file: PostedFile): Reader =>
  'bytes' in file ? bytesReader(file.bytes) : host.open(file);
