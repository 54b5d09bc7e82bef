// Statistics keep AI Edge Quantizer's form, so that each loads the other's files.

/** A number, nested in arrays as deep as the tensor's rank. */
export type NestedNumber = number | NestedNumber[];

export interface TensorStatistics {
  min: NestedNumber;
  max: NestedNumber;
  /** Set by hand or by alignment: no range method narrows it. */
  pinned?: boolean;
  /** [key, count] pairs, for the range methods. */
  histogram_bins?: [number, number][];
  /** How many samples `hessian` and `mu2` are the mean of. */
  num_samples?: number;
  hessian?: number[][];
  mu2?: number[];
}

export interface Statistics {
  /** By tensor name. */
  model_qsvs: Record<string, TensorStatistics>;
  metadata: {
    num_samples_calibrated: number;
    bitpress_version?: number;
    /** Some of the samples were random. */
    bitpress_random_samples?: boolean;
    [key: string]: unknown;
  };
}

export interface ValueRange {
  min: number;
  max: number;
}

/** From signature keys to names of their inputs and outputs. */
export type SignaturePorts = Record<string, string[]>;

export interface AlignedStatistics extends ValueRange {
  statistics: Statistics;
}
