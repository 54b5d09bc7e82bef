import { computed, signal, type ReadonlySignal } from '@preact/signals';
import { boundsOf, describeData, matchRules, modelsInBundle } from 'bitpress';
import type { DataInput, DataSummary, Inspection, RuleMatches, TargetProfile } from 'bitpress';
import { asyncSignal } from '../lib/async-signal';
import { mayTakeText } from '../lib/language';
import { sum } from '../lib/numbers';
import { scoreCounts } from '../lib/ports';
import type { Outcome } from '../lib/use-async';
import { AUTO, NO_GOAL } from './request';
import type { DataSource, Holdout, Request, SampleOptions, Samples } from './request';
import type { StatisticsFile, Tuning } from './request';
import { findFaults, type SampleFaults } from './sample-faults';

const LARGE_MODEL_BYTES = 2 ** 30;
/** Larger samples are first read by the run, since reading them twice would take long. */
const MOST_BYTES_READ_AHEAD = 2 ** 28;

/** A .task file is a bundle, and a .litertlm file a container. */
export type FileForm = 'model' | 'bundle' | 'container';

export interface SamplesSummary extends DataSummary {
  /** The opened file, or the model in it that the samples are for. */
  model: Blob;
  /** What that model gets. */
  input: DataInput;
  member?: string;
}

export const canSaveToDisk = 'showSaveFilePicker' in window;

const BOUNDED = {
  minSnr: 'least SNR',
  maxBytes: 'largest size',
  maxAccuracyDrop: 'accuracy to lose',
  timeBudget: 'time to search',
};

function faultOf(tuning: Tuning): string | undefined {
  for (const name of Object.keys(BOUNDED) as (keyof typeof BOUNDED)[]) {
    const { min, max = Infinity } = boundsOf(name);
    const value = tuning[name];
    if (value === undefined || (value >= min && value <= max)) continue;
    return `The ${BOUNDED[name]} must be ${max < Number.MAX_SAFE_INTEGER ? `${min} to ${max}` : `at least ${min}`}.`;
  }
  return undefined;
}

/** What the controls say for one opened file. A run takes `request` once, and never looks back. */
export class Setup {
  readonly data = signal<DataSource>();
  readonly dataOptions = signal<SampleOptions>({});
  readonly holdout = signal<Holdout>('auto');
  /** From a file that lists them, in the order of the scores. */
  readonly classNames = signal<{ file: string; names: string[] }>();
  readonly recipe = signal(AUTO);
  readonly tuning = signal<Tuning>({});
  readonly target = signal<TargetProfile>({ runtime: 'litert' });
  /** From files, or edited by hand. They take the place of calibrating until they are removed. */
  readonly loadedStatistics = signal<StatisticsFile>();
  /** The last calibration, and all that it depended on. */
  readonly calibration = signal<StatisticsFile & { causes: unknown[] }>();
  readonly allowDegraded = signal(false);
  readonly savesToDisk = signal(false);

  /** A decoder with KV caches, which is run on text and judged by its next tokens. */
  readonly isLanguageModel: boolean;
  readonly takesText: boolean;
  readonly hasOwnTokenizer: boolean;
  readonly scoreCounts: number[];
  readonly outputNames: string[];
  /** Each of its outputs is one row of scores. */
  readonly isClassifier: boolean;

  readonly summary: ReadonlySignal<Outcome<SamplesSummary>>;
  /** Has a value only where reading the samples finds a fault. */
  readonly faults: ReadonlySignal<Outcome<SampleFaults | undefined>>;
  readonly matches: ReadonlySignal<Outcome<RuleMatches>>;

  readonly statistics = computed(() => this.loadedStatistics.value ?? this.calibration.value);

  /** Undefined for `auto`, and for a recipe that gives each section of a container its own. */
  readonly rules = computed(() => {
    const { rules } = this.recipe.value;
    return Array.isArray(rules) ? rules : undefined;
  });

  readonly samples = computed((): Samples | undefined => {
    const data = this.data.value;
    return data && { data, options: this.dataOptions.value, holdout: this.holdout.value };
  });

  readonly request = computed((): Request => {
    const samples = this.samples.value;
    const noSearch = {
      ...NO_GOAL,
      effort: undefined,
      timeBudget: undefined,
      maxAccuracyDrop: undefined,
    };
    return {
      recipe: this.recipe.value,
      tuning: { ...this.tuning.value, ...(!samples && noSearch) },
      target: this.target.value,
      samples,
      links: this.dataOptions.value.links,
      statistics: this.loadedStatistics.value,
      allowDegraded: this.allowDegraded.value || undefined,
    };
  });

  /** Why the samples cannot be run yet, in words for the user. */
  readonly samplesObstacle = computed(() => {
    if (!this.samples.value) return undefined;
    const { value, error, pending } = this.summary.value;
    const found = this.faults.value.pending ? undefined : this.faults.value.value;
    if (found?.rest) return 'Remove the files that are not usable.';
    if (error || found) return 'The samples are not usable as they are.';
    if (pending) return 'Reading the samples…';
    const mustAsk = value?.needsImageRange && value.labelled === 0;
    return mustAsk ? 'Choose the pixel range first.' : undefined;
  });

  /** Why quantizing cannot start. */
  readonly obstacle = computed(() => {
    const { samples, statistics, tuning } = this.request.value;
    const { problems = [], needsCalibration } = this.matches.value.value ?? {};
    if (problems.length > 0) return `Rule ${problems[0].rule + 1} of the recipe has a fault.`;
    if (needsCalibration && !samples && !statistics) return 'This recipe needs samples.';
    return this.samplesObstacle.value ?? faultOf(tuning);
  });

  constructor(
    readonly file: Blob,
    private readonly form: FileForm,
    inspection: Inspection,
    /** The models of a bundle. */
    readonly members: File[] = [],
  ) {
    this.scoreCounts = scoreCounts(inspection);
    this.outputNames = inspection.outputs.map(({ name }) => name);
    this.isClassifier =
      this.scoreCounts.length > 0 && this.scoreCounts.length === inspection.outputs.length;
    this.isLanguageModel = inspection.language !== undefined;
    this.takesText = mayTakeText(inspection);
    this.hasOwnTokenizer = inspection.tokenizer !== undefined;
    this.savesToDisk.value = canSaveToDisk && file.size >= LARGE_MODEL_BYTES;
    this.summary = asyncSignal(() => {
      const data = this.data.value;
      return data && this.describe(data, this.dataOptions.value);
    });
    this.faults = asyncSignal((stale) => {
      const [data, options] = [this.data.value, this.dataOptions.value];
      return data?.files.length ? this.faultsOf(data, options, stale) : undefined;
    });
    this.matches = asyncSignal(() => {
      const rules = this.isOneModel ? this.rules.value : undefined;
      return rules && matchRules(file, rules);
    });
  }

  get isOneModel(): boolean {
    return this.form === 'model';
  }

  /** Each model of another container or of a bundle has a verdict of its own. */
  get hasOneVerdict(): boolean {
    return this.isOneModel || this.isLanguageModel;
  }

  /** Of a bundle whose models have their own samples, that of the first that still lacks a range. */
  async describe(
    { input, byModel }: Pick<DataSource, 'input' | 'byModel'>,
    options: SampleOptions & { readAll?: boolean; signal?: AbortSignal },
  ): Promise<SamplesSummary> {
    const members =
      this.form === 'bundle' ? await modelsInBundle(this.file, { ...options, data: input }) : [];
    const takers = members?.filter(({ takesSamples }) => takesSamples) ?? [];
    if (takers.length === 0)
      return { ...(await describeData(this.file, input, options)), model: this.file, input };
    const summaries = [];
    for (const { name, contents, file } of byModel ? takers : takers.slice(0, 1)) {
      const own = byModel?.get(name)?.input ?? input;
      summaries.push({
        ...(await describeData(file, own, options)),
        model: contents,
        input: own,
        member: name,
      });
    }
    return summaries.find(({ needsImageRange }) => needsImageRange) ?? summaries[0];
  }

  private async faultsOf(data: DataSource, options: SampleOptions, signal: AbortSignal) {
    const isSmall = sum(data.files.map(({ size }) => size)) <= MOST_BYTES_READ_AHEAD;
    // Text for a language model has no invalid values, and is slow to split into tokens.
    if (this.isLanguageModel) return undefined;
    const reading = { ...options, signal, readAll: isSmall && !options.skipInvalid };
    try {
      await this.describe(data, reading);
      return undefined;
    } catch (error) {
      const read = (input: File[]) => this.describe({ input }, { ...reading, labels: undefined });
      return findFaults(data.byModel ? [] : data.files, error as Error, read);
    }
  }

  changeDataOptions(change: SampleOptions): void {
    this.dataOptions.value = { ...this.dataOptions.value, ...change };
  }

  tune(change: Tuning): void {
    this.tuning.value = { ...this.tuning.value, ...change };
  }

  changeTarget(change: TargetProfile): void {
    this.target.value = { ...this.target.value, ...change };
  }
}
