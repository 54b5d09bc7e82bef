import type { JobOptions, TypedArray } from './common.js';
import type { OperatorOptions, TensorType } from './model-description.js';

export interface QuantizationInfo {
  granularity: 'tensor' | 'channel' | 'block' | 'custom';
  /** How many scales there are. `inspectTensor` lists them all. */
  count: number;
  /** The first of each; absent for blocks. */
  scale?: number;
  zeroPoint?: number;
  axis?: number;
  blockSize?: number;
}

export interface TensorInfo {
  index: number;
  name: string;
  /** For people: at most about 64 characters, and distinct within the model. */
  shortName: string;
  type: TensorType;
  shape: number[];
  /** With -1 for each dynamic extent; absent when all are fixed. */
  shapeSignature?: number[];
  role: 'input' | 'output' | 'constant' | 'variable' | 'activation';
  buffer: number;
  /** What a constant takes in the file, or what another tensor takes when the model runs. */
  bytes: number;
  quantization?: QuantizationInfo;
  sparse?: true;
  /** A constant whose bytes are in another file. */
  external?: true;
  /** Indices of operators. */
  producer?: number;
  consumers: number[];
}

export interface OperatorInfo {
  index: number;
  /** A builtin's name, such as `CONV_2D`, or a custom op's own. */
  op: string;
  custom?: true;
  version: number;
  /** Indices of tensors; -1 for an optional input that is left out. */
  inputs: number[];
  outputs: number[];
  intermediates?: number[];
  options: OperatorOptions;
  customOptionsBytes?: number;
  /** The subgraphs that it calls. */
  calls?: number[];
}

export interface SubgraphInfo {
  index: number;
  name: string;
  inputs: number[];
  outputs: number[];
  tensors: TensorInfo[];
  operators: OperatorInfo[];
}

/** An input or output. */
export interface PortInfo {
  /** Its name in the signature, or else the tensor's. */
  name: string;
  tensorName: string;
  tensor: number;
  type: TensorType;
  shape: number[];
  shapeSignature?: number[];
  /** real = scale * (stored - zeroPoint) */
  scale?: number;
  zeroPoint?: number;
  /** From TFLITE_METADATA: the model takes (value - mean) / std, with one or one a channel. */
  normalization?: { mean: number[]; std: number[] };
  /** From TFLITE_METADATA: the range of the values that the tensor stores. */
  range?: { min: number[]; max: number[] };
  colorSpace?: 'rgb' | 'grayscale';
  /** From TFLITE_METADATA; the rate is in hertz. */
  audio?: { sampleRate: number; channels: number };
  description?: string;
}

export interface SignatureInfo {
  key: string;
  subgraph: number;
  /** Both in the order of the subgraph's own inputs and outputs. */
  inputs: PortInfo[];
  outputs: PortInfo[];
}

export interface SectionInfo {
  index: number;
  /** `TFLiteModel`, `SP_Tokenizer` and so on. */
  dataType: string;
  modelType?: string;
  offset: number;
  bytes: number;
}

/** How to call a model: the cheap part of an inspection. */
export interface ModelInterface {
  /** Of the main subgraph. */
  inputs: PortInfo[];
  outputs: PortInfo[];
  /** As the file has them: there may be none. */
  signatures: SignatureInfo[];
  /** For a decoder with KV caches that Bitpress can run on text. Both are counts of tokens. */
  language?: { context: number; vocabulary: number };
  /** For such a decoder that it cannot run: why. */
  languageObstacle?: string;
  /** For a model that writes text as Whisper and T5 do: its two subgraphs, and counts of tokens. */
  encoderDecoder?: { encoder: number; decoder: number; context: number; vocabulary: number };
  /** Where a container's tokenizer lies. `huggingface-zlib` is 8 bytes of length, then zlib. */
  tokenizer?: { format: 'huggingface-zlib' | 'sentencepiece'; offset: number; bytes: number };
}

export interface Inspection extends ModelInterface {
  version: 1;
  bytes: number;
  description: string;
  /** `quantized-weights` is dynamic or weight-only; `mixed` is static with float weights left. */
  precision: 'float' | 'quantized-weights' | 'mixed' | 'quantized';
  minRuntimeVersion?: string;
  subgraphs: SubgraphInfo[];
  operatorCodes: { index: number; op: string; custom?: true; version: number; uses: number }[];
  buffers: { index: number; bytes: number; tensors: { subgraph: number; tensor: number }[] }[];
  /** `text` is given for a short entry that is plain text. */
  metadata: { name: string; buffer: number; bytes: number; text?: string }[];
  /** From TFLITE_METADATA. */
  about?: {
    name?: string;
    description?: string;
    version?: string;
    author?: string;
    license?: string;
  };
  /** The entries of the ZIP at the file's end. */
  files: { name: string; bytes: number }[];
  /** For a .litertlm file: its sections, and which one the rest describes. */
  container?: { section: number; sections: SectionInfo[] };
}

export interface InspectOptions extends JobOptions {
  /** The section of a .litertlm file; its first model when left out. */
  section?: number;
}

export interface InspectTensorOptions extends InspectOptions {
  subgraph?: number;
  /** Of the histogram; 64 when left out. */
  bins?: number;
  /** The histogram's ends, as for laying two over each other; values beyond go to the end bins. */
  range?: [number, number];
  /** The window of the flattened elements to return; the first 1,048,576 when left out. */
  start?: number;
  count?: number;
}

/** Statistics, histogram and channel ranges are of the real values of the whole tensor. */
export interface TensorDetail extends TensorInfo {
  subgraph: number;
  elements: number;
  /** All of them: per tensor, channel or block. Empty when it is not quantized. */
  scales: Float32Array;
  zeroPoints: Int32Array;
  /** Why there are no values, as for an activation or a resource. */
  notDecodable?: string;
  /** `min` to `standardDeviation` are of the finite values. */
  statistics?: {
    min: number;
    max: number;
    mean: number;
    standardDeviation: number;
    zeros: number;
    nonFinite: number;
  };
  histogram?: { min: number; max: number; counts: number[] };
  /** Along the quantized axis, or else the axis of the output channels. */
  channels?: { axis: number; min: Float32Array; max: Float32Array };
  /** Where the window starts. */
  start: number;
  /**
   * The window as stored, one value an element: sub-byte types widened to 8 bits, narrow floats to
   * float32, and complex numbers as pairs.
   */
  stored?: TypedArray | string[];
  /** The window with scales applied. Absent for strings and complex numbers. */
  real?: Float32Array;
}
