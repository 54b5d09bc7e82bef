// Arm's compiler for the Ethos-U, as a judge.
import { judge } from './judge.mjs';

export const NPUS = ['ethos-u55', 'ethos-u65', 'ethos-u85'] as const;
export type Npu = (typeof NPUS)[number];

export interface Compiled {
  model: Uint8Array;
  /** The names of the ops that it left to the CPU. */
  cpuOps: string[];
  cycles: number;
  arenaBytes: number;
  weightBytes: number;
}

/** Null if Vela fails on the model. */
export const tryVela = (model: Uint8Array, target: Npu): Promise<Compiled | null> =>
  judge('vela.compile_for', { model, target });

export async function vela(model: Uint8Array, target: Npu): Promise<Compiled> {
  const compiled = await tryVela(model, target);
  if (!compiled) throw new Error(`Vela fails on the model for ${target}`);
  return compiled;
}
