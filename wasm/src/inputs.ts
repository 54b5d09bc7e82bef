// The forms in which the API takes recipes and statistics.
import { isFileInput, readText } from './engine/files.js';
import { BitpressError, messageOf } from './errors.js';
import type { WholeFile } from './types/common.js';

/** A built-in recipe's name, its rules, their JSON text, or a file that holds that. */
export type RecipeInput = WholeFile | object;

/** What `calibrate` returned, or a file in AI Edge Quantizer's form. */
export type StatisticsInput = WholeFile | object;

const DEEPEST_RECIPE = 64;

function checkNesting(value: unknown, name: string, depth = 0): unknown {
  if (depth > DEEPEST_RECIPE) {
    throw new BitpressError(
      'bad-recipe',
      `The recipe${name} nests deeper than the limit of ${DEEPEST_RECIPE} levels`,
    );
  }
  if (value instanceof Object)
    for (const part of Object.values(value)) checkNesting(part, name, depth + 1);
  return value;
}

/** The JSON value that the engine takes as a recipe. */
export async function recipeJson(recipe: RecipeInput): Promise<unknown> {
  if (!isFileInput(recipe)) return checkNesting(recipe, '');
  if (typeof recipe === 'string' && /^\w*$/.test(recipe)) return recipe;
  const isText = typeof recipe === 'string' && /^\s*[[{]/.test(recipe);
  const text = isText ? recipe.trim() : await readText(recipe);
  const name = typeof recipe === 'string' && !isText ? ` '${recipe}'` : '';
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const cause = messageOf(error).replace(/\s+/g, ' ');
    throw new BitpressError('bad-recipe', `The recipe${name} is not valid JSON: ${cause}`);
  }
  return checkNesting(value, name);
}

export function statisticsFile(statistics: StatisticsInput): WholeFile;
export function statisticsFile(statistics?: StatisticsInput): WholeFile | undefined;
export function statisticsFile(statistics?: StatisticsInput) {
  if (statistics === undefined || isFileInput(statistics)) return statistics;
  return new TextEncoder().encode(JSON.stringify(statistics));
}
