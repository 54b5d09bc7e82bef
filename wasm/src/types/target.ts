import type { OptionsOf } from '../options/option.js';
import type { TARGET_PROFILE } from '../options/schema.js';

export type RuntimeName = NonNullable<TargetProfile['runtime']>;

export type TargetProfile = OptionsOf<typeof TARGET_PROFILE>;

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
