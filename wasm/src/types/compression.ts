// Look-up-table compression for TFLite Micro. docs/microcontrollers.md describes both forms.
import type { FileInput, NdArray, OutputOptions, Warning } from './common.js';
import type { DataInput, DataOptions } from './data.js';
import type { TensorType } from './model-description.js';
import type { RuntimeCheck } from './runtime-check.js';
import type { Validation } from './validation.js';
import type { RangeOptions, SamplingOptions } from './jobs.js';
import type { Verdict, VerdictOptions } from './verdict.js';

/** A TFLM_DECODE op before each reader, or the older COMPRESSION_METADATA entry. */
export type CompressionForm = 'decode' | 'metadata';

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

export interface CompressOptions
  extends
    OutputOptions,
    DataOptions,
    VerdictOptions,
    Pick<SamplingOptions, 'holdout'>,
    Pick<RangeOptions, 'keepState'> {
  /** Compresses each tensor that gains from it, with indices of at most this width: 1 to 7. */
  bits?: number;
  /** In place of `bits`: the tensors and their widths, as an object or a YAML file. */
  spec?: CompressionSpec | FileInput;
  /** `decode` when left out. */
  form?: CompressionForm;
  /** Leaves alone a tensor that has too many distinct values, instead of clustering them. */
  lossless?: boolean;
  /** Samples that steer the clustering. Some are held out, to check the result on. */
  calibration?: DataInput;
  /** Hands out even a result that fails its verdict. */
  allowDegraded?: boolean;
}

export interface CompressedTensorReport {
  /** Indices in the model given. */
  subgraph: number;
  tensor: number;
  name: string;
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
  skipped: { subgraph: number; tensor: number; name: string; reason: string }[];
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
