import { computed, signal } from '@preact/signals';
import { calibrate, mergeStatistics, setRanges } from 'bitpress';
import type { CalibrateOptions, Statistics, ValueRange, Warning } from 'bitpress';
import { blobSink } from '../lib/blob-sink';
import { plural } from '../lib/format';
import { statisticsNeeds } from '../lib/rules';
import type { DataSource } from './data';
import { startJob, type JobControls } from './jobs';
import { original, type OpenModel } from './models';

export interface StatisticsFile {
  name: string;
  file: Blob;
  warnings: Warning[];
}

/** From files, or edited by hand. They take the place of calibrating until they are removed. */
export const loadedStatistics = signal<StatisticsFile>();

/** The last calibration, and all that it depended on. */
const measured = signal<StatisticsFile & { model: OpenModel; causes: unknown[] }>();

export const statistics = computed(
  () =>
    loadedStatistics.value ??
    (measured.value?.model === original.value ? measured.value : undefined),
);

function keep(name: string, value: Statistics) {
  loadedStatistics.value = { name, file: new Blob([JSON.stringify(value)]), warnings: [] };
}

/** Several files are merged, as from runs on several machines. */
export async function importStatistics(files: File[], controls: JobControls): Promise<void> {
  const name = files.length === 1 ? files[0].name : `${plural(files.length, 'file')}, merged`;
  keep(name, await mergeStatistics(files, controls));
}

/** Calibrates, unless the last calibration was of the same things. */
export async function measureStatistics(
  model: OpenModel,
  data: DataSource,
  options: CalibrateOptions,
  controls: JobControls,
): Promise<StatisticsFile> {
  const { recipe, labels, ...others } = options;
  const causes = [model, data, labels, statisticsNeeds(recipe), JSON.stringify(others)];
  if (measured.value?.causes.every((cause, index) => cause === causes[index]))
    return measured.value;

  const { output, blob } = blobSink();
  const { samples, warnings } = await calibrate(model.file, data.input, {
    ...options,
    ...controls,
    output,
  });
  const name = `Measured on ${plural(samples, 'sample')}`;
  measured.value = { name, file: blob(), warnings, model, causes };
  return measured.value;
}

export const pinRange = (
  model: OpenModel,
  from: StatisticsFile,
  tensor: string,
  range: ValueRange,
) =>
  startJob({ title: 'Setting the range', failure: 'The range was not set' }, async (controls) =>
    keep(
      'With ranges set by hand',
      await setRanges(model.file, from.file, { [tensor]: range }, controls),
    ),
  );
