import { computed } from '@preact/signals';
import type { TargetProfile } from 'bitpress';
import {
  dataOptions,
  dataSource,
  dataSummary,
  holdout,
  type DataSource,
  type SampleOptions,
} from './data';
import { original } from './models';
import { target, tuning, type Tuning } from './options';
import { matches, recipe, type ChosenRecipe } from './recipe';
import { loadedStatistics, type StatisticsFile } from './statistics';

/** All that one quantization depends on but the model. */
export interface Request {
  recipe: ChosenRecipe;
  tuning: Tuning & { curve?: boolean };
  target: TargetProfile;
  data?: DataSource;
  dataOptions: SampleOptions & { holdout?: number };
  statistics?: StatisticsFile;
}

export const isSearch = ({ effort, minSnr, maxBytes, curve }: Request['tuning']) =>
  effort === 'best' || minSnr !== undefined || maxBytes !== undefined || curve === true;

/** What the controls now ask for. A search needs samples, so without them none is asked for. */
export const request = computed((): Request => {
  const data = original.value?.inspection.container ? undefined : dataSource.value;
  const noSearch = {
    effort: undefined,
    minSnr: undefined,
    maxBytes: undefined,
    timeBudget: undefined,
  };
  return {
    recipe: recipe.value,
    tuning: { ...tuning.value, ...(!data && noSearch) },
    target: target.value,
    data,
    dataOptions: data
      ? { ...dataOptions.value, holdout: holdout.value || undefined }
      : { links: dataOptions.value.links },
    statistics: loadedStatistics.value,
  };
});

/** Why quantizing cannot start, in words for the user. */
export const obstacle = computed(() => {
  const { data, statistics } = request.value;
  const { problems = [], needsCalibration } = matches.value.value ?? {};
  if (problems.length > 0) return `Rule ${problems[0].rule + 1} of the recipe has a fault.`;
  if (data && dataSummary.value.error) return 'The samples do not fit this model.';
  if (data && dataSummary.value.pending) return 'Reading the samples…';
  if (needsCalibration && !data && !statistics) return 'This recipe needs samples.';
  return undefined;
});
