import { batch, computed, signal } from '@preact/signals';
import { describeData, type DataInput, type DataOptions, type StateLink } from 'bitpress';
import { asyncSignal } from '../lib/async-signal';
import { plural } from '../lib/format';
import { original } from './models';

const RANDOM_SAMPLES = 64;
const DEFAULT_HOLDOUT = 0.2;
const FEWEST_FOR_HOLDOUT = 40;

export interface DataSource {
  name: string;
  input: DataInput;
  /** Empty for random data. */
  files: File[];
  isExample?: true;
}

/** The links belong here, since an input that is linked needs no data. */
export type SampleOptions = DataOptions & { labels?: File; links?: StateLink[] };

export const dataSource = signal<DataSource>();
export const dataOptions = signal<SampleOptions>({});

export const dataSummary = asyncSignal(
  () =>
    original.value &&
    dataSource.value &&
    describeData(original.value.file, dataSource.value.input, dataOptions.value),
);

/** Until the user sets it, a share is held out where there are samples to spare. */
export const chosenHoldout = signal<number>();
export const holdout = computed(() => {
  const samples = dataSummary.value.value?.samples ?? 0;
  return chosenHoldout.value ?? (samples >= FEWEST_FOR_HOLDOUT ? DEFAULT_HOLDOUT : 0);
});

export function changeDataOptions(change: SampleOptions): void {
  dataOptions.value = { ...dataOptions.value, ...change };
}

function nameOf(files: File[]): string {
  const tops = new Set(files.map(({ name }) => name.split('/')[0]));
  return tops.size === 1 ? [...tops][0] : plural(files.length, 'file');
}

export function addDataFiles(more: File[]): void {
  const all = [...(dataSource.value?.files ?? []), ...more];
  const files = [...new Map(all.map((file) => [file.name, file])).values()];
  const isOneFile = files.length === 1 && !files[0].name.includes('/');
  dataSource.value = { name: nameOf(files), input: isOneFile ? files[0] : files, files };
}

/** Labels belong to the samples and go with them; how images are prepared belongs to the model. */
export function removeData(): void {
  batch(() => {
    dataSource.value = undefined;
    changeDataOptions({ labels: undefined });
  });
}

export function replaceData(files: File[]): void {
  batch(() => {
    removeData();
    addDataFiles(files);
  });
}

export const randomData = (): DataSource => ({
  name: 'Random data',
  input: { random: RANDOM_SAMPLES },
  files: [],
});

export const isRandom = (source: DataSource | undefined) => source?.files.length === 0;
