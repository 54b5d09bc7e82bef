import { batch, signal } from '@preact/signals';
import { builtInRecipes, parseRecipe } from 'bitpress';
import type { Recipe, SectionRecipes } from 'bitpress';
import { FOUR_BITS } from '../lib/language';
import { offerUndo } from './messages';
import type { Run } from './models';
import { AUTO, NO_GOAL, type ChosenRecipe, type Request } from './request';
import type { Setup } from './setup';

export const builtIns = signal<Record<string, Recipe | SectionRecipes>>({});

export async function loadBuiltIns(): Promise<void> {
  if (Object.keys(builtIns.value).length === 0) builtIns.value = await builtInRecipes();
}

export const builtIn = (name: string): ChosenRecipe =>
  name === AUTO.name ? AUTO : { name, rules: builtIns.value[name], isCustom: false };

/** The choice made last is the one that counts, so a size or SNR goal goes. */
export function chooseRecipe(setup: Setup, next: ChosenRecipe, keepsEdits = false): void {
  const before = setup.recipe.value;
  batch(() => {
    setup.recipe.value = next;
    setup.tune(NO_GOAL);
    // Merely rounded to 4 bits, a language model is much worse.
    if (setup.isLanguageModel && next.name === FOUR_BITS) setup.tune({ effort: 'best' });
  });
  if (before.isCustom && !keepsEdits)
    offerUndo('Your edited rules were replaced', () => (setup.recipe.value = before));
}

export function editRules({ recipe }: Setup, rules: ChosenRecipe['rules']): void {
  recipe.value = { name: recipe.value.name, rules, isCustom: true };
}

/** The rules that `auto` chose are as accurate as its result only if they are tuned as it was. */
export const effortOf = ({ request, report: { auto } }: Run) =>
  auto ? (auto.tuned ? 'best' : undefined) : request.tuning.effort;

/** Goes on from the rules that `auto` chose in a run. */
export function editRulesOf(setup: Setup, run: Run, rules = run.rules): void {
  batch(() => {
    editRules(setup, rules);
    setup.tune({ ...NO_GOAL, effort: effortOf(run) });
  });
}

/**
 * Sets the controls to a request that the page made up itself, so that Quantize and the shown
 * command give that request's file.
 */
export function adoptRequest(setup: Setup, request: Request): void {
  const loaded = setup.loadedStatistics.value;
  if (loaded && loaded !== request.statistics)
    offerUndo(`Removed ${loaded.name}`, () => (setup.loadedStatistics.value = loaded));
  batch(() => {
    chooseRecipe(setup, request.recipe, request.recipe === setup.recipe.value);
    setup.tuning.value = request.tuning;
    setup.target.value = request.target;
    setup.loadedStatistics.value = request.statistics;
    if (request.samples) setup.holdout.value = request.samples.holdout;
  });
}

/** Rules come back with old spellings fixed; those for a container's sections stay as written. */
export async function checkedRules(text: string): Promise<ChosenRecipe['rules']> {
  if (!text.trimStart().startsWith('{')) return parseRecipe(new Blob([text]));
  const sections: SectionRecipes = JSON.parse(text);
  if (Object.keys(sections).length === 0)
    throw new Error('This is no recipe: it has no rules. A recipe is a list of rules, in [ ].');
  for (const modelType of Object.keys(sections)) await parseRecipe(sections, { modelType });
  return sections;
}

export async function importRecipe(setup: Setup, file: File): Promise<void> {
  const rules = await checkedRules(await file.text());
  chooseRecipe(setup, { name: file.name, rules, isCustom: true });
}
