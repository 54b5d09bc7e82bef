export type RuntimeName = 'litert' | 'micro';

export interface TargetProfile {
  /** LiteRT on phones, desktops and browsers (the default), or TFLite Micro. */
  runtime?: RuntimeName;
  /** No op may compute in float, as integer accelerators demand. */
  integerOnly?: boolean;
  /** For kernel libraries that read one scale per FULLY_CONNECTED weight. */
  perTensorFullyConnected?: boolean;
  /** The first axis of every input has this size, and is not dynamic. */
  batchSize?: number;
  /** The oldest LiteRT or TensorFlow Lite release that must load the model, such as "2.3.0". */
  oldestRuntimeVersion?: string;
}

/** Where a model must run. */
export type Target = RuntimeName | TargetProfile;

export interface TargetProblem {
  /** Stable, for programs: "missing-op", "missing-type", "hybrid", "offset-buffers" and so on. */
  code: string;
  /** The op, the tensor or the file, in words. */
  subject: string;
  reason: string;
  remedy: string;
  subgraph?: number;
  op?: number;
  tensor?: number;
}

export interface TargetCheck {
  version: 1;
  target: TargetProfile;
  /** True when there are no problems. */
  runs: boolean;
  problems: TargetProblem[];
}
