import type { TensorType } from './model-description.js';

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/**
 * A row-major array. 16-bit floats are held as their bits in a Uint16Array, complex numbers as
 * pairs, and bool, sub-byte and string types as their stored bytes.
 */
export interface NdArray<Data extends TypedArray = TypedArray> {
  type: TensorType;
  shape: number[];
  data: Data;
}

/** A file's bytes, a Blob or File, or in Node a path. */
export type FileInput = Uint8Array | ArrayBuffer | Blob | string;

/** In Node a path, which is replaced only once the whole file is written. */
export type FileOutput = string | WritableStream<Uint8Array> | FileSystemFileHandle;

export interface Warning {
  /** Stable and kebab-case, for programs: "rule-matches-nothing". */
  code: string;
  message: string;
}

export interface Progress {
  /** Such as "calibrate" or "write". */
  stage: string;
  done: number;
  /** 0 when it is not known. */
  total: number;
}

export interface JobOptions {
  onProgress?: (progress: Progress) => void;
  /** Aborting stops the job at once, and its promise rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface OutputOptions extends JobOptions {
  /** Streams the file here instead of returning its bytes. */
  output?: FileOutput;
}

/** The bytes of a produced file, unless `Options` streams it to an `output`. */
export type OutputBytes<Options> = Options extends { output: FileOutput }
  ? undefined
  : Uint8Array<ArrayBuffer>;
