// Whether a result's verdict still speaks of what the setup now says.
import type { Result } from './models';
import { realOnly, sameOptions, sameSettings } from './request';

/** Completes "… changed", if the samples or their preparation did. */
export function changeOfSamples({ samples, setup }: Result): string | undefined {
  const [then, now] = [realOnly(samples), realOnly(setup.samples.value)];
  if (!then || !now) return undefined;
  if (!sameSettings(then.options.image, now.options.image))
    return 'the preparation of the pictures';
  if (then.data !== now.data) return 'the samples';
  // The names of the classes may come after the run, and only name its scores.
  const classes = then.options.classes && now.options.classes;
  return sameOptions(then.options, { ...now.options, classes })
    ? undefined
    : 'how the samples are read';
}

/**
 * Completes "… changed". Another recipe is no such change: it asks for another result, and leaves
 * this one's verdict true.
 */
export function changeSince(model: Result): string | undefined {
  const { run, setup } = model;
  const ofSamples = changeOfSamples(model);
  if (ofSamples || !run) return ofSamples;
  const { target, tuning } = setup.request.value;
  if (!sameSettings(run.request.target, target)) return 'where it will run';
  if (!sameSettings(run.request.tuning.outputKind, tuning.outputKind))
    return 'what the outputs hold';
  return run.request.tuning.maxAccuracyDrop === tuning.maxAccuracyDrop
    ? undefined
    : 'the limit on accuracy';
}
