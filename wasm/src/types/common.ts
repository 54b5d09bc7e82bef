import type { OptionsOf } from '../options/option.js';
import type { JOB, OUTPUT } from '../options/schema.js';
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

/** A model inside a bundle, as `modelsInBundle` gives it. It is read where it lies. */
export interface FilePart {
  /** Only Bitpress reads this. */
  readonly posted: unknown;
}

/** A file's bytes, a Blob or File, or in Node a path. */
export type WholeFile = Uint8Array | ArrayBuffer | Blob | string;

export type FileInput = WholeFile | FilePart;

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

export type JobOptions = OptionsOf<typeof JOB>;

export type OutputOptions = OptionsOf<typeof OUTPUT>;

/** The bytes of a produced file, unless `Options` streams it to an `output`. */
export type OutputBytes<Options> = Options extends { output: FileOutput }
  ? undefined
  : Uint8Array<ArrayBuffer>;
