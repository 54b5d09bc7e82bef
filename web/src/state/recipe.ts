import { computed, signal } from '@preact/signals';
import { builtInRecipes, matchRules, parseRecipe } from 'bitpress';
import type { Recipe, SectionRecipes } from 'bitpress';
import { asyncSignal } from '../lib/async-signal';
import { PRESETS } from '../lib/presets';
import { dataSource } from './data';
import { tell } from './messages';
import { original } from './models';
import { target } from './options';
import { loadedStatistics } from './statistics';

export interface ChosenRecipe {
  /** A built-in recipe's name or a file's. */
  name: string;
  rules: Recipe | SectionRecipes;
  /** The rules are not, or no longer, those of a built-in recipe. */
  isCustom: boolean;
}

export const builtIns = signal<Record<string, Recipe | SectionRecipes>>({});

export async function loadBuiltIns(): Promise<void> {
  if (Object.keys(builtIns.value).length === 0) builtIns.value = await builtInRecipes();
}

const builtIn = (name: string) => ({ name, rules: builtIns.value[name] ?? [], isCustom: false });

export const chosenRecipe = signal<ChosenRecipe>();

/** Until the user chooses, the best preset that can be made from what is at hand. */
export const recipe = computed(() => {
  const isStatic = dataSource.value ?? loadedStatistics.value ?? target.value.runtime === 'micro';
  const canCalibrate = !original.value?.inspection.container;
  return (
    chosenRecipe.value ?? builtIn(isStatic && canCalibrate ? 'static_wi8_ai8' : 'dynamic_wi8_afp32')
  );
});

/** Undefined for a recipe that gives each section of a container its own rules. */
export const rules = computed(() =>
  Array.isArray(recipe.value.rules) ? recipe.value.rules : undefined,
);

export const matches = asyncSignal(() => {
  const model = original.value;
  return model && !model.inspection.container && rules.value
    ? matchRules(model.file, rules.value)
    : undefined;
});

function replaceRecipe(next: ChosenRecipe) {
  const before = chosenRecipe.value;
  chosenRecipe.value = next;
  if (!before?.isCustom) return;
  const action = { label: 'Undo', run: () => (chosenRecipe.value = before) };
  tell({ tone: 'good', title: 'Your edited rules were replaced', action });
}

export const chooseBuiltIn = (name: string) => replaceRecipe(builtIn(name));

export function editRules(edited: ChosenRecipe['rules']): void {
  chosenRecipe.value = { name: recipe.value.name, rules: edited, isCustom: true };
}

/** Rules come back with old spellings mended; those for a container's sections stay as written. */
export async function checkedRules(text: string): Promise<ChosenRecipe['rules']> {
  if (!text.trimStart().startsWith('{')) return parseRecipe(new Blob([text]));
  const sections: SectionRecipes = JSON.parse(text);
  for (const modelType of Object.keys(sections)) await parseRecipe(sections, { modelType });
  return sections;
}

export async function importRecipe(file: File): Promise<void> {
  replaceRecipe({ name: file.name, rules: await checkedRules(await file.text()), isCustom: true });
}

export function labelOf({ name, isCustom }: ChosenRecipe): string {
  const preset = PRESETS.find((candidate) => candidate.name === name);
  const isEdited = isCustom && name in builtIns.value;
  return `${preset?.format ?? name}${isEdited ? ', edited' : ''}`;
}
