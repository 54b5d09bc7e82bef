import { callEngine } from '../engine/job.js';
import { recipeJson, type RecipeInput } from '../inputs.js';
import type { FileInput, JobOptions } from '../types/common.js';
import type { ConstraintClass, Recipe, RuleMatches, SectionRecipes } from '../types/recipe.js';

/** Every built-in recipe as its file has it, by name. Objects are for .litertlm files. */
export async function builtInRecipes(): Promise<Record<string, Recipe | SectionRecipes>> {
  return (await callEngine('builtInRecipes', {})).result;
}

/**
 * Checks a recipe, and gives its rules with every default filled in, in a form that AI Edge
 * Quantizer loads too. `modelType` picks from a .litertlm recipe.
 */
export async function parseRecipe(
  recipe: RecipeInput,
  options: JobOptions & { modelType?: string } = {},
): Promise<Recipe> {
  const request = { options: { recipe: await recipeJson(recipe), modelType: options.modelType } };
  return (await callEngine('parseRecipe', request, options)).result;
}

/** Which rule applies to which op. Faulty rules are listed rather than thrown, for editors. */
export async function matchRules(
  model: FileInput,
  recipe: RecipeInput,
  options: JobOptions = {},
): Promise<RuleMatches> {
  const request = { files: { model }, options: { recipe: await recipeJson(recipe) } };
  return (await callEngine('matchRules', request, options)).result;
}

/** The quantizable ops of each constraint class, as rules spell them. */
export async function opsByConstraint(): Promise<Record<ConstraintClass, string[]>> {
  return (await callEngine('opsByConstraint', {})).result;
}
