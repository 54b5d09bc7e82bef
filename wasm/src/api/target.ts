import { callEngine } from '../engine/job.js';
import { checkOptions } from '../options/option.js';
import { TARGET } from '../options/schema.js';
import type { FileInput, JobOptions } from '../types/common.js';
import type { Target, TargetCheck } from '../types/target.js';

/** Lists each op or tensor of any model that the target cannot run, with the reason and a remedy. */
export async function checkTarget(
  model: FileInput,
  target: Target,
  options?: JobOptions,
): Promise<TargetCheck> {
  checkOptions(TARGET, { target });
  const request = { files: { model }, options: { target } };
  return (await callEngine('checkTarget', request, options)).result;
}
