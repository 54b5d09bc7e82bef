import { type Engine, withEngine } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import { checkNames, SAMPLING_NAMES } from '../jobs/check-options.js';
import { Feed } from '../jobs/feed.js';
import { heldOutCount, splitHoldout } from '../jobs/sampling.js';
import { shareSamples } from '../jobs/share-samples.js';
import type { FileInput } from '../types/common.js';
import type { DataInput } from '../types/data.js';
import type { ValidateOptions, ValidateResult } from '../types/jobs.js';
import type { Validation } from '../types/validation.js';

async function* validationRefs(feed: Feed, holdout = 0) {
  let count = 0;
  for await (const { ref, isHeldOut } of splitHoldout(feed, holdout)) {
    if (holdout > 0 && !isHeldOut) continue;
    count++;
    yield ref;
  }
  if (count === 0) {
    throw new BitpressError('bad-data', `There are too few samples to hold out ${holdout} of them`);
  }
}

/** Runs both models on the samples and compares their outputs and tensors. */
export async function validate(
  model: FileInput,
  quantized: FileInput,
  data: DataInput,
  options: ValidateOptions = {},
): Promise<ValidateResult> {
  checkNames(options, { ...SAMPLING_NAMES, outputsOnly: 0 });
  const { outputsOnly, links, holdout } = options;
  const open = (engine: Engine) =>
    engine.call('validatorOpen', { files: { model, quantized }, options: { outputsOnly, links } });

  return withEngine(options, async (engine, another) => {
    await open(engine);
    const feed = await Feed.open(engine, model, data, options);
    await shareSamples(
      [engine, another],
      {
        stage: 'validate',
        call: 'validatorAdd',
        feed,
        refs: validationRefs(feed, holdout),
        total: holdout ? heldOutCount(feed.count, holdout) : feed.count,
        prepare: links?.length ? undefined : open,
        collect: async ({ arrays }) => void (await engine.call('validatorMerge', { arrays })),
      },
      options,
    );
    const { result } = await engine.call<Validation>('validatorFinish');
    return { ...result, warnings: await feed.warnings(engine) };
  });
}
