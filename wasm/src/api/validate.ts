import { withEngine } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import { runInBatches } from '../jobs/batches.js';
import { Feed } from '../jobs/feed.js';
import {
  isRandom,
  isStream,
  refuseMetricOfTranscripts,
  scoreMetric,
  verdictOptions,
  withTranscripts,
} from '../jobs/judging.js';
import { withPlainLinks } from '../jobs/plain-links.js';
import { Split } from '../jobs/sampling.js';
import { Survey } from '../jobs/survey.js';
import { checkOptions, plainOptions } from '../options/option.js';
import { VALIDATE } from '../options/schema.js';
import type { SampleRef } from '../data/protocol.js';
import type { FileInput } from '../types/common.js';
import type { DataInput } from '../types/data.js';
import type { ValidateOptions, ValidateResult } from '../types/jobs.js';

/** The held-out samples. Where the rule holds none out, as `quantize` then does, all. */
async function* validationRefs(
  split: Split,
  holdout: ValidateOptions['holdout'],
  wild: SampleRef[],
) {
  const unsplit: SampleRef[] = [];
  let count = 0;
  for await (const { ref, isHeldOut, isCopy, isWild } of split) {
    if (isWild) wild.push(ref);
    if (isWild || isCopy) continue;
    if (!holdout || isHeldOut) {
      count++;
      yield ref;
    } else if (holdout === 'auto' && count === 0) {
      unsplit.push(ref);
    }
  }
  if (count > 0) return;
  if (unsplit.length === 0) {
    throw new BitpressError('bad-data', `There are too few samples to hold out ${holdout} of them`);
  }
  yield* unsplit;
}

/** Runs both models on the samples, compares their outputs and tensors, and gives the verdict. */
export async function validate(
  model: FileInput,
  quantized: FileInput,
  data: DataInput,
  options: ValidateOptions = {},
): Promise<ValidateResult> {
  checkOptions(VALIDATE, options);
  const settings = { ...plainOptions(VALIDATE, options), ...verdictOptions(options, data) };
  const { holdout, metric } = options;

  return withEngine(options, async (engine) => {
    await engine.useCores(options.jobs);
    const linked = await withPlainLinks(engine, model, data, options);
    settings.links = linked.options.links;
    await engine.call('validatorOpen', { files: { model, quantized }, options: settings });
    const feed = await Feed.open(engine, model, data, linked.options);
    refuseMetricOfTranscripts(options, [feed]);
    const inOrder = await isStream(engine, model, linked.options);
    const findings = await (
      await Survey.open(engine, model, linked.options)
    ).examineAll(feed, true);
    const split = new Split(feed, { holdout, inOrder }, findings);
    const wild: SampleRef[] = [];
    const scored: SampleRef[] = [];
    async function* refs() {
      for await (const ref of validationRefs(split, holdout, wild)) {
        if (metric) scored.push(ref);
        yield ref;
      }
    }
    await runInBatches(
      engine,
      {
        stage: 'validate',
        call: 'validatorAdd',
        feed,
        refs: refs(),
        total:
          split.count(({ isHeldOut, isCopy }) => isHeldOut && !isCopy) ||
          split.count(({ isCopy, isWild }) => !isCopy && !isWild),
      },
      options,
    );
    if (wild.length > 0)
      await engine.callOnSamples('validatorAdd', {}, { wild: feed.select(wild) });

    let metricScores;
    if (metric) {
      const sets = { samples: feed.select([...scored, ...wild]) };
      const { arrays } = await engine.callOnSamples(
        'validatorOutputs',
        { options: settings },
        sets,
      );
      metricScores = await scoreMetric(metric, arrays);
    }
    const basis = isRandom(data) ? 'random' : split.hasHeldOut ? 'held-out' : 'given';
    const { result } = await engine.call('validatorFinish', {
      options: {
        ...settings,
        metricScores,
        basis,
        oneScene: findings.oneScene,
        atChance: feed.isAtChance,
      },
    });
    const verdict = await withTranscripts(engine, result.verdict);
    return { ...result, verdict, warnings: [...linked.warnings, ...(await feed.warnings(engine))] };
  });
}
