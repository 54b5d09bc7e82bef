// The one step that is most likely to help a result.
import { PRESETS } from '../lib/presets';
import { compressModel, realOnly } from './derive';
import { keepWider } from './keep-wider';
import { isRefused, resultsOf, type Result, type Run } from './models';
import { show } from './navigation';
import { builtIn, chooseRecipe } from './recipe';
import { NO_GOAL, sameSamples, type Request } from './request';
import { startRun } from './runs';

const MOST_INDEX_BITS = 7;

export interface Advice {
  label: string;
  why: string;
  take: () => void;
}

const gist = ({ recipe, tuning, target }: Request) =>
  JSON.stringify([recipe.rules, tuning, target]);

/** Nothing, if a result on the list was made in just that way. */
function again(model: Result, request: Request, label: string, why: string): Advice | undefined {
  const { source, setup } = model;
  const isDone = resultsOf(model).some(
    ({ run }) =>
      run &&
      gist(run.request) === gist(request) &&
      sameSamples(run.request.samples, request.samples),
  );
  const take = () => {
    chooseRecipe(setup, request.recipe, request.recipe === setup.recipe.value);
    setup.tuning.value = request.tuning;
    void startRun(source, request);
  };
  return isDone ? undefined : { label, why, take };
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
  const canWiden =
    model.setup.isOneModel &&
    !model.setup.isLanguageModel &&
    Array.isArray(run.rules) &&
    !run.widened &&
    !model.cannotWiden;
  return (
    (passingRecipe &&
      withPreset(model, request, passingRecipe, 'It passed on the same samples.')) ||
    withPreset(model, request, 'auto', 'It measures several recipes, and keeps one that passes.') ||
    (samples &&
      !auto &&
      again(model, best, 'Try best quality', 'It tunes ranges and weights on your samples.')) ||
    (samples && canWiden
      ? {
          label: 'Keep the costliest layer wider',
          why: 'One layer often makes most of the error.',
          take: () => keepWider(model, run, samples),
        }
      : undefined)
  );
}

function forUnproven({ samples, setup }: Result): Advice | undefined {
  // More would not reach the other models of a bundle.
  if (realOnly(samples) && !setup.hasOneVerdict) return undefined;
  const take = () => show('data');
  if (setup.isLanguageModel && samples?.options.maxSamples) {
    return { label: 'Use more windows', why: 'Of 32 or more, some are held out.', take };
  }
  if (setup.isLanguageModel) {
    const label = realOnly(samples) ? 'Add more text' : 'Add text';
    return { label, why: 'About 100 kB are enough to fit it and to hold some out.', take };
  }
  if (!realOnly(samples))
    return { label: 'Add samples', why: 'Only real inputs can prove a result.', take };
  return {
    label: 'Add more samples',
    why: 'About 100 typical inputs are enough to hold some out.',
    take,
  };
}

export function adviceFor(model: Result): Advice | undefined {
  const { run, compression, verdict, setup } = model;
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
  const request = run && { ...run.request, samples: now ?? run.request.samples };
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
    return isSlow
      ? withPreset(model, request, 'auto', 'It keeps the ops on the fast path.')
      : undefined;
  }
  if (request?.samples?.holdout === 0) {
    const held = { ...request, samples: { ...request.samples, holdout: 'auto' } } as const;
    return again(
      model,
      held,
      'Hold samples out',
      'Only samples that it was not fitted to can prove it.',
    );
  }
  return forUnproven(model);
}
