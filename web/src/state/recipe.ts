import { batch, signal } from '@preact/signals';
import { builtInRecipes, parseRecipe } from 'bitpress';
import type { Recipe, SectionRecipes } from 'bitpress';
import { FOUR_BITS } from '../lib/language';
import { offerUndo } from './messages';
import { AUTO, NO_GOAL, type ChosenRecipe } from './request';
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

/** Rules come back with old spellings mended; those for a container's sections stay as written. */
export async function checkedRules(text: string): Promise<ChosenRecipe['rules']> {
  if (!text.trimStart().startsWith('{')) return parseRecipe(new Blob([text]));
  const sections: SectionRecipes = JSON.parse(text);
  for (const modelType of Object.keys(sections)) await parseRecipe(sections, { modelType });
  return sections;
}

export async function importRecipe(setup: Setup, file: File): Promise<void> {
  const rules = await checkedRules(await file.text());
  chooseRecipe(setup, { name: file.name, rules, isCustom: true });
}
