// What crosses between the caller's thread and a worker.
import type { ErrorKind } from '../errors.js';
import type { NdArray, Progress } from '../types/common.js';

export type Build = 'simd' | 'relaxed';

export interface ByteRange {
  offset: number;
  size: number;
}

/**
 * `key` identifies contents that cannot change, which the engine may then cache. `descriptor` is the
 * path as the job first opened it, and `range` the part of it that is meant.
 */
export type PostedFile = {
  name: string;
  /** Of a bundle's decoder: the members that it needs to read text. */
  bundled?: { [Role in 'tokenizer' | 'metadata' | 'embedder' | 'perLayerEmbedder']?: PostedFile };
} & (
  | { bytes: Uint8Array }
  | { path: string; descriptor?: number; range?: ByteRange }
  | { blob: Blob; key: number }
);

/** The inputs of one inference, in the order and types of the subgraph's inputs. */
export interface EngineSample {
  subgraph: number;
  inputs: NdArray[];
  label?: number;
  /** Its place in the data. */
  index?: number;
  /** For messages: "sample 7 of 'train.npy'". */
  origin: string;
}

export interface PostedRequest {
  files?: Record<string, PostedFile>;
  options?: string;
  arrays?: NdArray[];
  sampleSets?: Record<string, EngineSample[]>;
}

export interface EngineReply<Result = unknown> {
  result: Result;
  arrays: NdArray[];
  /** Set by `reply_file` and `reply_model`. */
  fileSize?: number;
}

export type ToWorker =
  { build: Build; module: WebAssembly.Module } | { id: number; task: string; args: unknown[] };

export type FromWorker =
  | { progress: Progress }
  /** For the pool thread of that number, which the first such message starts. */
  | { thread: number; message: unknown }
  | { id: number; value: unknown }
  | { id: number; kind: ErrorKind; message: string; fatal: boolean };

/** `message` is Emscripten's. */
export interface ToPoolThread {
  build: Build;
  message: unknown;
}

/** The buffers of samples that a loader made, which move between threads without a copy. */
export const buffersOfSamples = (samples: EngineSample[] = []) =>
  samples.flatMap(({ inputs }) => inputs.map(({ data }) => data.buffer as ArrayBuffer));
