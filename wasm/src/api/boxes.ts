import { callEngine } from '../engine/job.js';
import type { BoxComparison } from '../types/boxes.js';
import type { FileInput, JobOptions } from '../types/common.js';
import type { MetricSample } from '../types/verdict.js';

/**
 * Reads both models' boxes for one sample as the verdict does, from all their outputs as float32.
 * `model` is the original. An output that holds no boxes gets no entry.
 */
export async function compareBoxes(
  model: FileInput,
  { signature, reference, outputs }: Pick<MetricSample, 'signature' | 'reference' | 'outputs'>,
  options?: JobOptions,
): Promise<BoxComparison[]> {
  const request = {
    files: { model },
    arrays: [...reference, ...outputs],
    options: { signature, referenceCount: reference.length },
  };
  return (await callEngine('compareBoxes', request, options)).result;
}
