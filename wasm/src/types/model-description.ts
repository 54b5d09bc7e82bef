import type { OutputOptions, TypedArray } from './common.js';

export type TensorType =
  | 'float32'
  | 'float16'
  | 'bfloat16'
  | 'float64'
  | 'float8_e4m3fn'
  | 'float8_e5m2'
  | 'int2'
  | 'int4'
  | 'int8'
  | 'int16'
  | 'int32'
  | 'int64'
  | 'uint4'
  | 'uint8'
  | 'uint16'
  | 'uint32'
  | 'uint64'
  | 'bool'
  | 'string'
  | 'complex64'
  | 'complex128'
  | 'resource'
  | 'variant';

/** Raw bytes. `describeModel` gives base64 text, so that its result survives `JSON.stringify`. */
export type Bytes = Uint8Array | string;

/** A tensor of the same subgraph, by index or by name. */
export type TensorKey = number | string;

/** By the schema's field names, with enums by name: `{ padding: 'SAME', stride_w: 2 }`. */
export type OperatorOptions = Record<
  string,
  number | boolean | string | (number | boolean | string)[]
>;

export interface QuantizationDescription {
  scales?: number[];
  /** Zeros when left out. */
  zeroPoints?: number[];
  axis?: number;
  min?: number[];
  max?: number[];
  /** Scales and zero points held by other tensors. With `axes`, the multi-axis form. */
  blocks?: {
    scales: TensorKey;
    zeroPoints?: TensorKey;
    blockSize: number;
    blockShape?: number[];
    axes?: number[];
  };
  custom?: Bytes;
}

export interface SparseIndexDescription {
  /** How they are stored; int32 when left out. */
  type?: 'int32' | 'uint16' | 'uint8';
  values: number[];
}

export interface SparsityDescription {
  traversalOrder: number[];
  blockMap?: number[];
  /** In traversal order: `denseSize` alone for a dense axis, or CSR `segments` and `indices`. */
  dimensions: {
    denseSize?: number;
    segments?: SparseIndexDescription;
    indices?: SparseIndexDescription;
  }[];
}

export interface TensorDescription {
  name?: string;
  /** float32 when left out. */
  type?: TensorType;
  shape?: number[];
  /** With -1 for each dynamic extent. */
  shapeSignature?: number[];
  /**
   * A constant's stored values, one an element (two for complex), packed here as `type` needs. For
   * a 16-bit float, a Uint16Array holds the bits.
   */
  data?: number[] | boolean[] | string[] | TypedArray;
  /** In place of `data`: an index into `buffers`, which tensors may share. */
  buffer?: number;
  quantization?: QuantizationDescription;
  sparsity?: SparsityDescription;
  isVariable?: boolean;
  hasRank?: boolean;
  variantSubtypes?: { type?: TensorType; shape?: number[]; hasRank?: boolean }[];
  /** The `id` of one of `externalBuffers`. */
  externalBuffer?: number;
}

export interface OperatorDescription {
  /** A builtin's name, such as `CONV_2D`, or `CUSTOM` with `customCode`. */
  op: string;
  customCode?: string;
  version?: number;
  /** null or -1 leaves an optional input out. */
  inputs?: (TensorKey | null)[];
  outputs?: TensorKey[];
  intermediates?: TensorKey[];
  options?: OperatorOptions;
  /** The options' table, such as `Conv2DOptions`. Follows from `op` when left out. */
  optionsType?: string;
  customOptions?: Bytes;
  mutatingVariableInputs?: boolean[];
  debugMetadataIndex?: number;
}

export interface SubgraphDescription {
  name?: string;
  tensors: TensorDescription[];
  /** In run order. */
  operators?: OperatorDescription[];
  inputs?: TensorKey[];
  outputs?: TensorKey[];
  debugMetadataIndex?: number;
}

export interface SignatureDescription {
  key: string;
  subgraph?: number;
  inputs: { name: string; tensor: TensorKey }[];
  outputs: { name: string; tensor: TensorKey }[];
}

/** A whole .tflite file: what `buildModel` takes and `describeModel` gives. */
export interface ModelDescription {
  version?: 1;
  description?: string;
  subgraphs: SubgraphDescription[];
  /** The first must be empty. Each `data` and each metadata's `bytes` adds one more. */
  buffers?: Bytes[];
  /** Fixes the order of the file's operator code table, which otherwise follows the operators. */
  operatorCodes?: { op: string; customCode?: string; version?: number }[];
  signatures?: SignatureDescription[];
  metadata?: { name: string; bytes?: Bytes; buffer?: number }[];
  metadataBuffers?: number[];
  externalBufferGroups?: string[];
  externalBuffers?: {
    id: number;
    group: number;
    offset: number;
    length: number;
    packing?: string;
  }[];
  /** A ZIP archive to append, with offsets that count from its own start. */
  zip?: Bytes;
}

export interface BuildOptions extends OutputOptions {
  /** false writes a model even if reading it would fail, as for testing a reader. */
  check?: boolean;
  /** Puts large buffers behind the flatbuffer, which otherwise happens only past 2 GB. */
  offsetBuffers?: boolean;
}
