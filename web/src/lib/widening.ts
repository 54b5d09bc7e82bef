import { matchRules, type JobOptions, type LayerReport, type Recipe } from 'bitpress';
import { ruleFor, withOverride, type Mode } from './rules';

/** The narrowest first. Those with integer weights have 8-bit ones. */
function widerModes({ precision, weights }: LayerReport): Mode[] {
  const hasNarrowWeights = weights && /int[24]$/.test(weights.type);
  const same = hasNarrowWeights && precision !== 'other' ? [precision] : [];
  return [...same, ...(precision === 'int8' ? (['int16'] as const) : []), 'float32'];
}

/** The recipe with one more rule, for each wider form that the layer can take. */
export async function widerRecipes(
  model: Blob,
  rules: Recipe,
  layer: LayerReport,
  job: JobOptions,
) {
  const matchOf = async (recipe: Recipe) =>
    (await matchRules(model, recipe, job)).ops.find(
      ({ subgraph, op }) =>
        subgraph === layer.subgraph && op !== undefined && op === layer.floatIndex,
    );
  const scope = await matchOf(rules);
  if (!scope) throw new Error(`No rule can single out '${layer.name}'.`);
  const recipes = [];
  for (const mode of widerModes(layer)) {
    const recipe = withOverride(rules, scope, ruleFor(scope, mode));
    if ((await matchOf(recipe))?.rule === recipe.length - 1) recipes.push(recipe);
  }
  if (recipes.length === 0) throw new Error(`No rule can make '${layer.name}' any wider.`);
  return recipes;
}
