// The one step that is most likely to help a result.
import { isMicrocontroller } from '../lib/devices';
import { PRESETS } from '../lib/presets';
import { compressModel } from './derive';
import { isRefused, resultsOf, showResult, type Result, type Run } from './models';
import { show } from './navigation';
import { changeSince } from './outdated';
import { adoptRequest, builtIn } from './recipe';
import { judgingOf, NO_GOAL, realOnly, sameSamples, sameSettings, type Request } from './request';
import { startRun } from './runs';
import { widenedRequest } from './widen';

const MOST_INDEX_BITS = 7;

/** A result that keeps more of the original's size than this is not worth its loss. */
const LARGEST_USEFUL_SHARE = 0.95;

export const isHardlySmaller = ({ run, file, source }: Result) =>
  run !== undefined && file.size > LARGEST_USEFUL_SHARE * source.file.size;

export interface Advice {
  label: string;
  why: string;
  take: () => void;
}

const madeBy = (model: Result, request: Request) =>
  resultsOf(model).findLast(
    ({ run }) =>
      run &&
      JSON.stringify(run.request.recipe.rules) === JSON.stringify(request.recipe.rules) &&
      sameSettings(run.request.tuning, request.tuning) &&
      sameSettings(run.request.target, request.target) &&
      sameSamples(run.request.samples, request.samples),
  );

/** Nothing, if a result on the list was made in just that way. */
function again(model: Result, request: Request, label: string, why: string): Advice | undefined {
  const take = () => {
    adoptRequest(model.setup, request);
    void startRun(model.source, request);
  };
  return madeBy(model, request) ? undefined : { label, why, take };
}

function withPreset(model: Result, request: Request, name: string, why: string) {
  const title = PRESETS.find((preset) => preset.name === name)?.goal ?? name;
  const next = { ...request, recipe: builtIn(name), tuning: { ...request.tuning, ...NO_GOAL } };
  return again(model, next, `Use ${title}`, why);
}

function forRefused(model: Result, run: Run, request: Request): Advice | undefined {
  const { passingRecipe, auto } = run.report;
  const samples = realOnly(model.samples);
  const best = { ...request, tuning: { ...request.tuning, effort: 'best' } } as const;
  const widened = widenedRequest(model);
  return (
    (passingRecipe &&
      withPreset(model, request, passingRecipe, 'It passed on the same samples.')) ||
    withPreset(model, request, 'auto', 'It measures several recipes, and keeps one that passes.') ||
    (samples &&
      !auto &&
      again(
        model,
        best,
        'Try best quality',
        'It takes longer, and fits the model to your samples.',
      )) ||
    (widened &&
      again(model, widened, 'Widen until it passes', 'A few layers often make most of the error.'))
  );
}

/** The setup has what it needs for a run, or else says what it lacks. */
function forObstacle({ setup }: Result): Advice | undefined {
  const why = setup.samplesObstacle.value;
  if (!why || setup.summary.value.pending) return undefined;
  return { label: 'Check the samples', why, take: () => show('data') };
}

function forDeploying({ setup, compressed }: Result): Advice | undefined {
  if (!setup.isOneModel || setup.isLanguageModel) return undefined;
  const isFirmware = isMicrocontroller(setup.target.value.runtime) || compressed.length > 0;
  const why = isFirmware ? 'As C source for your firmware.' : 'For Android, the web or Python.';
  return { label: 'Get the code to call it', why, take: () => show('deploy') };
}

function forOutdated(model: Result): Advice | undefined {
  const { run, setup } = model;
  const now = setup.request.value;
  const { samples, links, target, statistics } = now;
  const tuning = { ...run?.request.tuning, ...judgingOf(now.tuning) };
  const request = run ? { ...run.request, samples, links, target, statistics, tuning } : now;
  const newer = madeBy(model, request);
  if (newer) {
    const why = 'It was made with the setup as it is now.';
    return { label: 'Show the newer result', why, take: () => showResult(newer) };
  }
  if (setup.samplesObstacle.value) return forObstacle(model);
  return again(model, request, 'Quantize again', 'It then follows the setup as it is now.');
}

function forUnproven({ samples, setup }: Result): Advice | undefined {
  // More would not reach the other models of a bundle.
  if (realOnly(samples) && !setup.hasOneVerdict) return undefined;
  const take = () => show('data');
  if (setup.isLanguageModel && samples?.options.maxSamples) {
    return {
      label: 'Use more windows',
      why: 'Of 32 or more, some are set aside for testing.',
      take,
    };
  }
  if (setup.isLanguageModel) {
    const label = realOnly(samples) ? 'Add more text' : 'Add text';
    return { label, why: 'About 100 kB are enough to fit it and to test it.', take };
  }
  if (!realOnly(samples))
    return { label: 'Add samples', why: 'Only real inputs can prove a result.', take };
  return {
    label: 'Add more samples',
    why: 'About 100 typical inputs are enough to set some aside for testing.',
    take,
  };
}

export function adviceFor(model: Result): Advice | undefined {
  const { run, compression, verdict, setup } = model;
  const isWaiting = model.isMeasuredLate || !realOnly(model.samples);
  if (isWaiting && setup.samplesObstacle.value) return forObstacle(model);
  if (changeSince(model)) return forOutdated(model);
  const bits = compression?.options.bits ?? MOST_INDEX_BITS;
  if (compression && bits < MOST_INDEX_BITS && isRefused(model) && !isRefused(compression.from)) {
    const take = () => compressModel(compression.from, { ...compression.options, bits: bits + 1 });
    const isDone = resultsOf(model).some(
      (other) =>
        other.compression?.from.file === compression.from.file &&
        other.compression.options.bits === bits + 1,
    );
    if (!isDone)
      return {
        label: `Compress to ${bits + 1} bits`,
        why: 'Each table gets twice the values.',
        take,
      };
  }
  const now = setup.samplesObstacle.value ? undefined : realOnly(setup.samples.value);
  const statistics = setup.loadedStatistics.value;
  const request = run && { ...run.request, statistics, samples: now ?? run.request.samples };
  const isProven = verdict?.status === 'pass' && !isRefused(model);
  const mayGain = !isProven || (run?.report.auto && !realOnly(run.request.samples));
  const withNewSamples =
    request &&
    mayGain &&
    again(model, request, 'Quantize again', 'The samples have changed since this run.');
  if (withNewSamples) return withNewSamples;
  if (isRefused(model)) {
    const step = run && request && forRefused(model, run, request);
    return step ?? (realOnly(model.samples) ? undefined : forUnproven(model));
  }
  if (request && isHardlySmaller(model)) {
    const step = withPreset(model, request, 'auto', 'It looks for a recipe that suits this model.');
    if (step) return step;
  }
  if (isProven && request && run.report.advice) {
    const { recipe, effort } = run.report.advice.options;
    const tuning = { ...request.tuning, effort };
    return withPreset(
      model,
      { ...request, tuning },
      recipe,
      'It is smaller again, and less exact.',
    );
  }
  if (isProven) {
    const isSlow = request && run.report.slowOps.length > 0;
    const why = 'Parts of this result run slowly, which Automatic avoids.';
    return (isSlow && withPreset(model, request, 'auto', why)) || forDeploying(model);
  }
  if (request?.samples?.holdout === 0) {
    const held = { ...request, samples: { ...request.samples, holdout: 'auto' } } as const;
    return again(
      model,
      held,
      'Set samples aside',
      'Only samples that it was not fitted to can prove it.',
    );
  }
  return forUnproven(model);
}
