export type RuntimeName = 'litert' | 'gpu' | 'micro';

export interface TargetProfile {
  /** LiteRT on a CPU (the default), LiteRT on a GPU, or TFLite Micro. */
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
  /** The full name of the tensor, or of the op's first output. */
  name?: string;
  reason: string;
  remedy: string;
  subgraph?: number;
  op?: number;
  tensor?: number;
}

/** An op that the target's delegate leaves to a builtin CPU kernel, which is often far slower. */
export interface SlowOp {
  subgraph: number;
  op: number;
  /** Such as `SOFTMAX`. */
  opName: string;
  /** Of the op's first output. */
  name: string;
  shortName: string;
  reason: string;
}

export interface TargetCheck {
  version: 1;
  target: TargetProfile;
  /** True when there are no problems. */
  runs: boolean;
  problems: TargetProblem[];
  /** They run, but not on XNNPACK or, for the target `gpu`, not on the GPU. */
  slowOps: SlowOp[];
}
