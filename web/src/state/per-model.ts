// Each opened model has its own samples, statistics and recipe, which come back when it is shown.
import { batch, effect, untracked } from '@preact/signals';
import { dataOptions, dataSource } from './data';
import { original } from './models';
import { chosenRecipe } from './recipe';
import { loadedStatistics } from './statistics';

const snapshot = () => ({
  data: dataSource.value,
  dataOptions: dataOptions.value,
  recipe: chosenRecipe.value,
  statistics: loadedStatistics.value,
});

type Setup = ReturnType<typeof snapshot>;

/** By the model's file, which stays the same when another of its sections goes on show. */
const setups = new WeakMap<Blob, Setup>();

export const savedSetupOf = (model: Blob) => setups.get(model);

/** What a new model takes over: nothing that names or suits only the model before. */
function inherited({ data, dataOptions: { labels }, recipe }: Setup): Setup {
  const samples = data?.isExample
    ? { data: undefined, dataOptions: {} }
    : { data, dataOptions: { labels } };
  return {
    ...samples,
    recipe: recipe?.isCustom ? undefined : recipe,
    statistics: undefined,
  };
}

function restore(setup: Setup) {
  batch(() => {
    dataSource.value = setup.data;
    dataOptions.value = setup.dataOptions;
    chosenRecipe.value = setup.recipe;
    loadedStatistics.value = setup.statistics;
  });
}

export function keepSetupsPerModel(): void {
  let before: Blob | undefined;
  effect(() => {
    const now = original.value?.file;
    if (now === before) return;
    untracked(() => {
      const leaving = snapshot();
      if (before) setups.set(before, leaving);
      restore((now && setups.get(now)) ?? (before ? inherited(leaving) : leaving));
    });
    before = now;
  });
}
