import { withEngine } from '../engine/job.js';
import { Feed } from '../jobs/feed.js';
import { isRandom } from '../jobs/judging.js';
import { selectSpread } from '../jobs/sampling.js';
import { checkOnLiteRt, SAMPLES } from '../runtime-check/check.js';
import { checkOptions } from '../options/option.js';
import { CHECK_RUNTIME } from '../options/schema.js';
import type { FileInput } from '../types/common.js';
import type { RuntimeCheck, RuntimeCheckOptions } from '../types/runtime-check.js';

/** Runs both models on the official runtime, as `quantize` does before it hands out a result. */
export async function checkRuntime(
  original: FileInput,
  quantized: FileInput,
  options: RuntimeCheckOptions = {},
): Promise<RuntimeCheck> {
  checkOptions(CHECK_RUNTIME, options);
  return withEngine(options, async (engine) => {
    const feed = options.data && (await Feed.open(engine, original, options.data, options));
    const samples = feed ? await selectSpread(feed, SAMPLES.confirming) : undefined;
    return checkOnLiteRt(engine, {
      ...options,
      original,
      result: quantized,
      samples,
      areRandom: isRandom(options.data),
    });
  });
}
