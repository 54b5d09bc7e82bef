// Samples for calibration and validation. docs/calibration-data.md describes every form.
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
  /** .npy, .npz, .bin, CSV, JSON, an image, WAV, or a ZIP or folder of those. */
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

export type ImageRange = '0..1' | '-1..1' | '0..255' | 'imagenet';

/** How an image becomes an input. What is left out comes from the model. */
export interface ImageOptions {
  /** `stretch` (the default), `crop` the middle to the input's proportions, or `pad` with black. */
  fit?: 'stretch' | 'crop' | 'pad';
  /** The default is `gray` for an input with one channel, else `rgb`. */
  color?: 'rgb' | 'bgr' | 'gray';
  layout?: 'channels-last' | 'channels-first';
  /** What pixels of 0 to 255 become. Needed unless the model's metadata or labels tell. */
  range?: ImageRange;
  /** In place of `range`: (pixel - mean) / std, with one value or one for each channel. */
  mean?: number[];
  std?: number[];
  /** For an input whose height and width are dynamic. */
  size?: { width: number; height: number };
}

export interface DataOptions {
  image?: ImageOptions;
  /** Each sample's class, by index or name: a list, or an .npy, CSV, text or JSON file. */
  labels?: FileInput | NamedFile | ArrayLike<number> | string[];
  /** The model's classes in order, or a file with one a line. The default is the model's own list. */
  classes?: FileInput | NamedFile | string[];
  /** The label of the model's first score, where labels do not count from 0. */
  firstLabel?: number;
  /** A table's features in the model's order: headings, or numbers from 1 and ranges, as "2-5". */
  columns?: string[];
  /** The heading or number of a table's column of labels. */
  labelColumn?: string;
  /** The samples a second that the model takes. Needed for WAV files, unless its metadata tells. */
  audioRate?: number;
  /** The signature of the samples that do not name one. */
  signature?: string;
  /** Uses at most this many samples of each signature, evenly spread where the count is known. */
  maxSamples?: number;
  /** Passes over a sample with NaN or infinity, or a broken image, with a warning. */
  skipInvalid?: boolean;
}

/** The options that were used on an input's images. */
export interface ImageSettings {
  fit: 'stretch' | 'crop' | 'pad';
  color: 'rgb' | 'bgr' | 'gray';
  layout: 'channels-last' | 'channels-first';
  mean: number[];
  std: number[];
  size: { width: number; height: number };
  /** Where `mean` and `std` came from. `default` is an integer input's own range. */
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

export interface DataSummary {
  samples: number;
  /** How many of them have a label. */
  labelled: number;
  /** Where the labels are names: the classes, in the order of their class indices. */
  classes?: string[];
  inputs: InputSummary[];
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
