import type { FromLiteRt, ToLiteRt } from '../runtime-check/protocol.js';
import type { FileOutput } from '../types/common.js';
import type { Build, FromWorker, PostedFile, ToWorker } from './protocol.js';

export interface Thread<Message = ToWorker> {
  post(message: Message, ports?: MessagePort[]): void;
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
  /** Whether a worker can wait for another in the middle of a call. */
  canWait: boolean;
  /** Zeros that all workers see. A page could have them only with special HTTP headers. */
  sharedCounters(count: number): Int32Array | undefined;
  compile(build: Build): Promise<WebAssembly.Module>;
  startThread(onMessage: (message: FromWorker) => void, onCrash: (error: Error) => void): Thread;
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
