// Plain values that say what a run is asked for. None is ever changed in place.
import type { DataInput, DataOptions, QuantizeOptions, Recipe, SectionRecipes } from 'bitpress';
import type { StateLink, TargetProfile, Warning } from 'bitpress';

export interface DataSource {
  readonly name: string;
  readonly input: DataInput;
  /** Empty for random data. */
  readonly files: readonly File[];
  /** In a bundle: the samples of each model that the user gave some to, by its path. */
  readonly byModel?: ReadonlyMap<string, DataSource>;
}

export const isRandom = (source: DataSource | undefined) => source?.files.length === 0;

/** With how state passes from one sample to the next. An input that is linked needs no data. */
export type SampleOptions = Readonly<
  Omit<DataOptions, 'labels' | 'classes' | 'tokenizer' | 'checkpoint'> & {
    labels?: File;
    classes?: File;
    tokenizer?: File;
    checkpoint?: File[];
    links?: StateLink[];
    keepState?: boolean;
  }
>;

export type Holdout = number | 'auto';

export interface Samples {
  readonly data: DataSource;
  readonly options: SampleOptions;
  /** The share that nothing is fitted to and that results are measured on; with 0, all serve both. */
  readonly holdout: Holdout;
}

/** The settings that are given, in an order that does not depend on when each was set. */
function given(value: unknown): unknown {
  if (!(value instanceof Object) || Array.isArray(value)) return value;
  const entries = Object.entries(value)
    .map(([name, own]) => [name, given(own)] as const)
    .filter(([, own]) => own !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.length > 0 ? entries : undefined;
}

/** Files among the settings are not compared. */
export const sameSettings = (a: unknown, b: unknown) =>
  JSON.stringify(given(a)) === JSON.stringify(given(b));

export const sameOptions = (a: SampleOptions | undefined, b: SampleOptions | undefined) =>
  a?.labels === b?.labels &&
  a?.classes === b?.classes &&
  a?.tokenizer === b?.tokenizer &&
  a?.checkpoint === b?.checkpoint &&
  sameSettings(a, b);

export const realOnly = (samples: Samples | undefined) =>
  isRandom(samples?.data) ? undefined : samples;

/** The same files, read in the same way and split at the same places. */
export const sameSamples = (a: Samples | undefined, b: Samples | undefined) =>
  a?.data === b?.data && a?.holdout === b?.holdout && sameOptions(a?.options, b?.options);

export interface ChosenRecipe {
  /** A built-in recipe's name or a file's. */
  readonly name: string;
  readonly rules: Recipe | SectionRecipes | 'auto';
  /** The rules are not, or no longer, those of a built-in recipe. */
  readonly isCustom: boolean;
}

export const AUTO: ChosenRecipe = { name: 'auto', rules: 'auto', isCustom: false };

export interface StatisticsFile {
  readonly name: string;
  readonly file: Blob;
  readonly warnings: Warning[];
  /** Known only where the page measured them. */
  readonly samples?: Samples;
}

export type Tuning = Readonly<
  Pick<
    QuantizeOptions,
    | 'effort'
    | 'minSnr'
    | 'maxBytes'
    | 'maxAccuracyDrop'
    | 'curve'
    | 'widen'
    | 'timeBudget'
    | 'inputType'
    | 'outputType'
    | 'align'
    | 'movingAverage'
  > & { outputKind?: Extract<QuantizeOptions['outputKind'], object> }
>;

export const NO_GOAL: Tuning = {
  minSnr: undefined,
  maxBytes: undefined,
  curve: undefined,
  widen: undefined,
};

export const hasGoal = ({ minSnr, maxBytes, widen }: Tuning) =>
  (minSnr ?? maxBytes ?? widen) !== undefined;

/** The settings that decide how a result is judged. */
export const judgingOf = ({ maxAccuracyDrop, outputKind }: Tuning) => ({
  maxAccuracyDrop,
  outputKind,
});

export const isSearch = (tuning: Tuning) =>
  tuning.effort === 'best' || hasGoal(tuning) || tuning.curve === true;

/** All that one quantization depends on but the model. */
export interface Request {
  readonly recipe: ChosenRecipe;
  readonly tuning: Tuning;
  readonly target: TargetProfile;
  readonly samples?: Samples;
  /** A linked pair gets one scale even when statistics take the place of samples. */
  readonly links?: StateLink[];
  readonly statistics?: StatisticsFile;
  readonly allowDegraded?: true;
}

/** As the module takes it, but for the recipe and the files that it reads and writes. */
export function optionsOf({ samples, statistics, links, tuning, target, allowDegraded }: Request) {
  // Beside statistics, a stated share vouches that they were measured without those samples.
  const isStated = statistics
    ? statistics.samples && sameSamples(statistics.samples, samples)
    : samples?.holdout !== 'auto';
  const holdout = isStated ? samples?.holdout : undefined;
  return { ...samples?.options, holdout, links, ...tuning, target, allowDegraded };
}
