// Data as it crosses to a worker.
import type { PostedFile } from '../engine/protocol.js';
import type { NdArray } from '../types/common.js';
import type { DataOptions } from '../types/data.js';
import type { PostedCheckpoint } from './checkpoint/post.js';
import type { Label } from './label-column.js';

/** The names that data was given under: `{ decode: { tokens: file } }` is ['decode', 'tokens']. */
export type Scope = string[];

export interface Headings {
  file: string;
  headings: string[];
}

export interface PostedData {
  /** `isChosen`: named on its own, not found in a folder or among many. */
  files: { scope: Scope; file: PostedFile; isChosen: boolean }[];
  arrays: { scope: Scope; array: NdArray }[];
  random: { scope: Scope; count: number; seed: number }[];
  brokenLinks: string[];
  labels?: PostedFile | Label[];
  classes?: PostedFile | string[];
  tokenizer?: PostedFile;
  checkpoint?: PostedCheckpoint;
  /** Of the job's earlier data sets. */
  headings?: Map<string, Headings>;
  /** Set once the labels found beside the data have proved not to be the model's. */
  ignoresLabels?: boolean;
  /** The names of state inputs, which need no data. */
  linked: string[];
  options: Omit<DataOptions, 'labels' | 'classes' | 'tokenizer' | 'checkpoint'>;
}

/** `flat`: it came without a shape. */
export type PostedValues = NdArray & { flat: boolean };

/** A sample out of the caller's iterable. */
export interface PostedSample {
  index: number;
  signature?: string;
  inputs: PostedValues[] | Record<string, PostedValues>;
  label?: number;
}

/** A number is a place among the samples that the worker reads for itself. */
export type SampleRef = number | PostedSample;
