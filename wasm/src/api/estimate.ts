import { callEngine } from '../engine/job.js';
import { recipeJson, type RecipeInput } from '../inputs.js';
import { checkValues } from '../options/option.js';
import { TARGET } from '../options/schema.js';
import type { FileInput, JobOptions } from '../types/common.js';
import type { Target } from '../types/target.js';

export interface EstimateOptions extends JobOptions {
  target?: Target;
}

/**
 * The size in bytes of the file that `quantize` would write with this recipe. It needs no samples
 * and reads no weights, so the conversions that a static model needs are only estimated.
 */
export async function estimateSize(
  model: FileInput,
  recipe: RecipeInput,
  options: EstimateOptions = {},
): Promise<number> {
  checkValues(TARGET, options);
  const request = {
    files: { model },
    options: { recipe: await recipeJson(recipe), target: options.target },
  };
  return (await callEngine('estimateSize', request, options)).result;
}
