import type { FromLiteRt, ToLiteRt } from '../runtime-check/protocol.js';
import type { FileOutput } from '../types/common.js';
import type { Build, FromWorker, PostedFile, ToPoolThread, ToWorker } from './protocol.js';

export interface Thread<Message = ToWorker> {
  post(message: Message, transfer?: ArrayBuffer[]): void;
  /** Whether the thread keeps the process alive. */
  setBusy(busy: boolean): void;
  terminate(): void;
}

/** Takes a file's pieces in order. Until `commit`, what was at the destination is untouched. */
export interface Destination {
  write(piece: Uint8Array<ArrayBuffer>): Promise<void>;
  commit(): Promise<void>;
  discard(reason: unknown): Promise<void>;
}

/** What differs between Node and browsers on the caller's thread. Imported as '#host'. */
export interface Host {
  cores: number;
  /** Whether an engine may hand its heap to other threads. A page must be cross-origin isolated. */
  canShareMemory: boolean;
  compile(build: Build): Promise<WebAssembly.Module>;
  startThread(onMessage: (message: FromWorker) => void, onCrash: (error: Error) => void): Thread;
  startPoolThread(onCrash: (error: Error) => void): Thread<ToPoolThread>;
  startLiteRt(
    onMessage: (message: FromLiteRt) => void,
    onCrash: (error: Error) => void,
  ): Thread<ToLiteRt>;
  /** The `wasm` folder of the optional package @litertjs/core. */
  findLiteRt(): string | undefined;
  postBlob(blob: Blob, name: string): Promise<PostedFile>;
  postPath(path: string): PostedFile;
  /** The file at a path, or all below a folder but the hidden ones. */
  listPath(path: string): Promise<{ files: PostedFile[]; brokenLinks: string[] }>;
  /** Opens a plain file for all workers, which then read it even if its path is given to another. */
  holdPath(path: string): { descriptor: number; release(): void } | undefined;
  /** Stops reading once it has more than `mostBytes`. */
  readPath(path: string, mostBytes: number): Promise<Uint8Array>;
  createPath(path: string): Promise<Destination>;
  /** Refuses an output that would replace one of the inputs, or a sample in one that is a folder. */
  checkDistinct(output: FileOutput, inputs: unknown[]): void;
}
