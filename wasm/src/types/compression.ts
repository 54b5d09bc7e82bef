// Look-up-table compression for TFLite Micro. docs/microcontrollers.md describes both forms.
import type { OptionsOf } from '../options/option.js';
import type { COMPRESS } from '../options/schema.js';
import type { NdArray, Warning } from './common.js';
import type { TensorType } from './model-description.js';
import type { RuntimeCheck } from './runtime-check.js';
import type { Footprint } from './target.js';
import type { Validation } from './validation.js';
import type { Verdict } from './verdict.js';

/** A TFLM_DECODE op before each reader, or the older COMPRESSION_METADATA entry. */
export type CompressionForm = NonNullable<CompressOptions['form']>;

/** TFLite Micro's own spec, as its YAML parses. */
export interface CompressionSpec {
  tensors: {
    subgraph: number;
    tensor: number;
    compression: {
      lut: { index_bitwidth: number; per_tensor?: null; per_channel?: { axis: number } };
    }[];
  }[];
}

export type CompressOptions = OptionsOf<typeof COMPRESS>;

export interface CompressedTensorReport {
  /** Indices in the model given. */
  subgraph: number;
  tensor: number;
  name: string;
  shortName: string;
  indexBits: number;
  tables: number;
  originalBytes: number;
  bytes: number;
  /** Of the tensor's values. Absent when they are all kept exactly. */
  snrDb?: number;
}

export interface CompressionReport {
  version: 1;
  form: CompressionForm;
  originalBytes: number;
  bytes: number;
  /** No value changed. */
  lossless: boolean;
  tensors: CompressedTensorReport[];
  /** Weights that were left as they are. */
  skipped: { subgraph: number; tensor: number; name: string; shortName: string; reason: string }[];
  /** What the result takes on the target. */
  footprint: Footprint;
  /** The outputs against those of the model given, when there were samples. */
  validation?: Validation;
  verdict: Verdict;
  /** Says why LiteRT did not run it: it has no look-up tables. */
  runtime: RuntimeCheck;
  warnings: Warning[];
}

export interface CompressedTensor {
  form: CompressionForm;
  subgraph: number;
  /** The tensor that ops read. */
  tensor: number;
  name: string;
  shortName: string;
  type: TensorType;
  shape: number[];
  /** The tensor whose buffer holds the indices: the same one in the metadata form. */
  indicesTensor: number;
  /** The buffer that holds the tables. */
  valueBuffer: number;
  indexBits: number;
  tables: number;
  /** Entries in each table. */
  tableLength: number;
  /** The axis that has one table for each position. Absent for a single table. */
  axis?: number;
  originalBytes: number;
  bytes: number;
}

export interface CompressionInspection {
  version: 1;
  /** Empty for a model that is not compressed. */
  tensors: CompressedTensor[];
}

export interface LookupTables {
  /** [tables, tableLength], as stored: codes for a quantized tensor. */
  tables: NdArray;
  /** uint8, in the tensor's shape. */
  indices: NdArray;
  /** The stored values that the indices stand for, in the tensor's shape. */
  values: NdArray;
}
