// What crosses between the caller's thread and the worker that holds LiteRT.js.
import type { Build } from '../engine/protocol.js';
import type { NdArray } from '../types/common.js';

export interface Inference {
  /** Empty for a model without signatures, whose ports then go by position. */
  signature: string;
  inputs: (NdArray & { name: string })[];
  outputNames: string[];
}

/** Each later message is a Trial. */
export type ToLiteRt = { folder: string; build: Build } | Trial;

export interface Trial {
  model: Uint8Array;
  inferences: Inference[];
}

export interface TrialFailure {
  stage: 'start' | 'load' | 'delegate' | 'inference';
  message: string;
}

export interface TrialResult {
  /** The stored bytes, by inference and then in the order of `outputNames`. */
  outputs: Uint8Array<ArrayBuffer>[][];
  /** Of the first inference, repeated. */
  ms: number;
  /** Set when XNNPACK failed, and the runtime went on without it. */
  delegateError?: string;
}

export type FromLiteRt = TrialResult | TrialFailure;
