import { callEngine } from '../engine/job.js';
import type { FileInput, JobOptions } from '../types/common.js';
import type { Target, TargetCheck } from '../types/target.js';

/** Lists each op or tensor of any model that the target cannot run, with the reason and a remedy. */
export async function checkTarget(
  model: FileInput,
  target: Target,
  options?: JobOptions,
): Promise<TargetCheck> {
  const request = { files: { model }, options: { target } };
  return (await callEngine<TargetCheck>('checkTarget', request, options)).result;
}
