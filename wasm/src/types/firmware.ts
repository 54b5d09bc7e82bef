import type { OptionsOf } from '../options/option.js';
import type { EXPORT_FIRMWARE } from '../options/schema.js';
import type { TensorType } from './model-description.js';

export type FirmwareOptions = OptionsOf<typeof EXPORT_FIRMWARE>;

/** An input or output. real = scale * (stored - zeroPoint). */
export interface FirmwarePort {
  name: string;
  type: TensorType;
  shape: number[];
  scale?: number;
  zeroPoint?: number;
}

export interface FirmwareOp {
  /** A builtin's name or a custom op's. */
  name: string;
  /** Of MicroMutableOpResolver. Absent when TFLite Micro has no such op. */
  resolverMethod?: string;
}

/** For the portable kernels on a 64-bit host. A 32-bit device needs a little less. */
export interface ArenaEstimate {
  bytes: number;
  /** Activations and scratch. */
  workingBytes: number;
  /** Book-keeping, each op's state and the variables. */
  persistentBytes: number;
}

export interface FirmwareFile {
  name: string;
  text: string;
}

export interface Firmware {
  /** `NAME.h` and `NAME.c` with the model and its constants, and `NAME_ops.h` with the resolver. */
  files: FirmwareFile[];
  /** What the array holds. */
  model: Uint8Array<ArrayBuffer>;
  arena: ArenaEstimate;
  ops: FirmwareOp[];
  inputs: FirmwarePort[];
  outputs: FirmwarePort[];
  /** How many the interpreter needs room for. `Variables()` in `NAME_ops.h` makes it. */
  resourceVariables: number;
  /** Only a TFLite Micro built with `USE_TFLM_COMPRESSION` reads this model's weights. */
  needsCompressionBuild: boolean;
}
