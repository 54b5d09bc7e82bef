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

/** Estimates of what a model takes on a microcontroller. */
export interface Footprint {
  /** The tensor arena in RAM. For an Ethos-U, it is the SRAM that Vela plans. */
  arenaBytes: number;
  /** The file on the device. For an Ethos-U, it is Vela's output, whose weights are compressed. */
  flashBytes: number;
  /** One inference on an Ethos-U. It serves to compare models, and is not a board's latency. */
  cycles?: number;
}

export interface TargetCheck {
  version: 1;
  target: TargetProfile;
  /** True when there are no problems. */
  runs: boolean;
  problems: TargetProblem[];
  /** They run, but not on XNNPACK, the GPU or the NPU, whichever the target has. */
  slowOps: SlowOp[];
  /** For TFLite Micro and the Ethos-U targets. */
  footprint?: Footprint;
}
