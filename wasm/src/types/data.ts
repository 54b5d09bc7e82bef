// Samples for calibration and validation. docs/calibration-data.md describes every form.
import type { OptionsOf } from '../options/option.js';
import type { DATA, IMAGE } from '../options/schema.js';
import type { FileInput, NdArray, TypedArray, Warning } from './common.js';
import type { SamplingOptions } from './jobs.js';
import type { TensorType } from './model-description.js';

/** For a file that has no name of its own. The name may hold folders: "cats/1.png". */
export interface NamedFile {
  name: string;
  contents: Uint8Array | ArrayBuffer | Blob;
}

/** One input's values. Without a shape of their own they take the input's. */
export type InputValues = NdArray | TypedArray | number[];

/** The inputs of one inference: the only one, all in order, or all by name. */
export type SampleInputs = InputValues | (NdArray | TypedArray)[] | Record<string, InputValues>;

export type Sample = SampleInputs | { inputs: SampleInputs; label?: number; signature?: string };

/** Ranges found on random data seldom suit real data, so using it gives a warning. */
export interface RandomData {
  /** How many samples, for each signature. */
  random: number;
  seed?: number;
}

export type DataInput =
  /** .npy, .npz, .bin, CSV, JSON, text, an image, WAV, or a ZIP or folder of those. */
  | FileInput
  | NamedFile
  | (string | Blob | NamedFile)[]
  /** Samples stacked along the first axis. */
  | NdArray
  | Iterable<Sample>
  | AsyncIterable<Sample>
  | RandomData
  /** By the name of an input or the key of a signature. */
  | { [name: string]: DataInput };

export type ImageRange = NonNullable<ImageOptions['range']>;

/** How an image becomes an input. What is left out comes from the model. */
export type ImageOptions = OptionsOf<typeof IMAGE>;

export type DataOptions = OptionsOf<typeof DATA>;

/** The options that were used on an input's images. */
export interface ImageSettings {
  fit: 'stretch' | 'crop' | 'pad';
  /** Present where one was given. Padding is otherwise black. */
  padColor?: number[];
  /** Present where a checkpoint crops a margin: the share of each side that is kept. */
  keptShare?: number;
  color: 'rgb' | 'bgr' | 'gray';
  layout: 'channels-last' | 'channels-first';
  mean: number[];
  std: number[];
  size: { width: number; height: number };
  /**
   * Where `mean` and `std` came from. A checkpoint counts as `options`, and `default` is an
   * integer input's own range.
   */
  rangeSource: 'options' | 'metadata' | 'default' | 'unknown';
}

export interface InputSummary {
  name: string;
  /** Empty for a model without signatures. */
  signature: string;
  type: TensorType;
  shape: number[];
  samples: number;
  /** Present when the input is fed from images, or from arrays or tables of pixels. */
  image?: ImageSettings;
}

export interface LinesLeftOut {
  /** `header` is a repeated header, and `units` a row of words between header and samples. */
  reason: 'title' | 'units' | 'comment' | 'header' | 'total' | 'no-text';
  count: number;
  /** The first few of them, counted from 1. */
  lines: number[];
}

/** What was read of a CSV or TSV file. A column without a heading is named as in "column 3". */
export interface TableSummary {
  file: string;
  /** How many rows are samples. */
  rows: number;
  /** Counted from 1. Absent if the table has no header. */
  headerLine?: number;
  /** The columns that feed the model. */
  columns: string[];
  labelColumn?: string;
  columnsLeftOut: string[];
  linesLeftOut: LinesLeftOut[];
}

export interface DataSummary {
  samples: number;
  /** How many of them have a label. */
  labelled: number;
  /** Where the labels are names: the classes, in the order of their class indices. */
  classes?: string[];
  inputs: InputSummary[];
  tables: TableSummary[];
  /** Nothing says how pixels are scaled: a job needs `image.range`, or labels that settle it. */
  needsImageRange: boolean;
  warnings: Warning[];
}

/** A linked state input needs no data, and is read as zeros. */
export type DescribeDataOptions = Omit<SamplingOptions, 'holdout' | 'jobs'>;

export interface ReadSamplesOptions extends DescribeDataOptions {
  /** The window of samples; all of them when left out. */
  start?: number;
  count?: number;
}

/** A sample as the model gets it. An input that is quantized gets real values as float32. */
export interface LoadedSample {
  signature: string;
  /** In the order of the model's inputs. */
  inputs: NdArray[];
  label?: number;
  /** Such as "sample 7 of 'train.npy'". */
  origin: string;
}

/** An input after preprocessing, turned back into pixels: `new ImageData(rgba, width, height)`. */
export interface ImagePreview {
  input: string;
  origin: string;
  width: number;
  height: number;
  rgba: Uint8ClampedArray<ArrayBuffer>;
  /** The extremes of the values that the model gets. */
  min: number;
  max: number;
}
