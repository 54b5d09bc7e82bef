import type { OptionsOf } from '../options/option.js';
import type { CHECK_RUNTIME, RUNTIME_LOCATION } from '../options/schema.js';

export type RuntimeLocation = OptionsOf<typeof RUNTIME_LOCATION>;

export type RuntimeCheckOptions = OptionsOf<typeof CHECK_RUNTIME>;

/** What the result does wrong on the runtime. */
export type RuntimeFault = 'load' | 'delegate' | 'inference' | 'disagreement' | 'collapse';

/** Why the runtime could not tell. */
export type RuntimeSkip =
  | 'turned-off'
  | 'not-installed'
  /** The result is for TFLite Micro, an Ethos-U or LiteRT-LM. */
  | 'target'
  /** The result was refused before. */
  | 'refused'
  | 'size'
  | 'custom-op'
  /** The original does not run there either. */
  | 'original'
  /** There are no samples that both models take. */
  | 'samples';

export interface RuntimeOutput {
  name: string;
  signature: string;
  /** The result against the original, both on the runtime. From -200 to 200. */
  snrDb: number;
  /** The same in Bitpress's interpreter. It is run only when an output is poorer than expected. */
  interpreterSnrDb?: number;
}

/** The original and the result on the official runtime: LiteRT.js, with XNNPACK, on one thread. */
export interface RuntimeCheck {
  status: 'pass' | 'fail' | 'skipped';
  /** The finding, in a sentence or two. */
  summary: string;
  /** Absent for a pass. */
  cause?: RuntimeFault | RuntimeSkip;
  /** This and all below are present when both models ran. */
  samples?: number;
  synthetic?: boolean;
  /** Of the worst output. */
  snrDb?: number;
  outputs?: RuntimeOutput[];
  /** The shortest inference of each, in WebAssembly on this device. */
  originalMs?: number;
  ms?: number;
  /** originalMs / ms */
  speed?: number;
}
