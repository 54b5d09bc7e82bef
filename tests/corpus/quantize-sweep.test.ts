// Every model of the corpus under the four basic recipes: it runs on LiteRT, or is refused truly.

import { BitpressError, quantize, type NdArray } from 'bitpress';
import { afterAll, describe, expect, test } from 'vitest';

import { everyModel } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';

const RECIPES = ['static_wi8_ai8', 'static_wi8_ai16', 'dynamic_wi8_afp32', 'weight_only_wi8_afp32'];

/** Any other refusal of a model that LiteRT runs is a failure. */
const TRUE_REASONS = ['already', 'no float32 op', 'no weights', 'kernel for', 'never reached'];
/** For models of one op, whose integer form would be wrong or save nothing. */
const LIMITS = ['round more coarsely', 'could overflow', 'table has only'];

interface Survey {
  /** Why LiteRT cannot run the model as shipped on made-up numbers. */
  error?: string;
  samples: { signature?: string; inputs: NdArray[] }[];
  hasFloatOps: boolean;
  hasFloatWeights: boolean;
}

/** LiteRT crashes outright on one of the test models. */
const surveyOf = (path: string) =>
  judge('sweep.survey', { path }).catch((error: Error) => ({
    error: error.message,
    samples: [],
  })) as Promise<Survey>;

const models = everyModel();
const outcomes = new Map<string, string[]>();

function note(outcome: string, name: string, recipe: string) {
  outcomes.set(outcome, [...(outcomes.get(outcome) ?? []), `${name} ${recipe}`]);
}

describe.each(models)('$name', ({ name, path }) => {
  let surveyed: Promise<Survey> | undefined;

  test.each(RECIPES)('%s', async (recipe) => {
    const survey = await (surveyed ??= surveyOf(path));
    const isStatic = recipe.startsWith('static');
    const calibration = isStatic
      ? survey.samples.length > 0
        ? survey.samples
        : { random: 1 }
      : undefined;
    // Random samples say nothing of quality, which the scores of the trained models cover.
    const result = await quantize(path, {
      recipe,
      calibration,
      allowDegraded: true,
      runtimeCheck: false,
      jobs: 1,
    }).catch((error: unknown) => error as BitpressError);

    if (!(result instanceof Error)) {
      if (survey.error)
        return note('written; LiteRT could not run the original either', name, recipe);
      await judge('sweep.run_everywhere', { model: result.model, samples: survey.samples });
      return note('runs', name, recipe);
    }
    expect(result).toBeInstanceOf(BitpressError);
    expect(result.kind, result.message).not.toBe('internal');
    if (survey.error)
      return note('refused; LiteRT could not run the original either', name, recipe);
    const limit = LIMITS.find((text) => result.message.includes(text));
    if (limit && name.startsWith('aeq/single_')) return note(`refused: ${limit}`, name, recipe);
    const reason = TRUE_REASONS.find((text) => result.message.includes(text));
    expect({ kind: result.kind, reason }, result.message).toEqual({
      kind: 'unchanged',
      reason: expect.any(String) as string,
    });
    expect(isStatic ? survey.hasFloatOps : survey.hasFloatWeights, result.message).toBe(false);
    note(`refused: ${reason}`, name, recipe);
  });
});

afterAll(() => {
  for (const [outcome, cases] of outcomes) {
    console.log(`${cases.length} ${outcome}${outcome === 'runs' ? '' : `: ${cases.join(', ')}`}`);
  }
});
