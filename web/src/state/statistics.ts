import { calibrate, matchRules, mergeStatistics, setRanges } from 'bitpress';
import type { Statistics, ValueRange } from 'bitpress';
import { blobSink } from '../lib/blob-sink';
import { plural } from '../lib/format';
import { startJob, type JobControls } from './jobs';
import type { OpenModel } from './models';
import { isSearch, type Request, type Samples, type StatisticsFile } from './request';
import type { Setup } from './setup';

function keep({ loadedStatistics }: Setup, name: string, value: Statistics, samples?: Samples) {
  loadedStatistics.value = { name, file: new Blob([JSON.stringify(value)]), warnings: [], samples };
}

/** Several files are merged, as from runs on several machines. */
export async function importStatistics(model: OpenModel, files: File[], controls: JobControls) {
  const merged = await mergeStatistics(files, controls);
  const { subgraphs } = model.inspection;
  const own = new Set(subgraphs.flatMap(({ tensors }) => tensors.map(({ name }) => name)));
  const listed = Object.keys(merged.model_qsvs);
  const foreign = listed.filter((name) => !own.has(name));
  // A few may be tensors that only exist while the model is being quantized.
  if (2 * foreign.length >= listed.length) {
    throw new Error(
      `They are of another model: ${model.label} lacks ${foreign.length} of their ` +
        `${plural(listed.length, 'tensor')}.`,
    );
  }
  const name = files.length === 1 ? files[0].name : `${plural(files.length, 'file')}, merged`;
  keep(model.setup, name, merged);
}

/** Calibrates, unless the model's last calibration was of the same things. */
export async function measureStatistics(
  setup: Setup,
  { recipe, tuning }: Request,
  from: Samples,
  controls: JobControls,
): Promise<StatisticsFile> {
  const {
    data,
    options: { labels, ...reading },
    holdout,
  } = from;
  const { movingAverage } = tuning;
  const options = { ...reading, holdout, movingAverage, histograms: isSearch(tuning) };
  const rules = recipe.rules === 'auto' ? undefined : recipe.rules;
  // Plain ranges serve every recipe.
  const isSpecial = rules && (await matchRules(setup.file, rules, controls)).needsMoreThanRanges;
  const causes = [
    data,
    labels,
    reading.classes,
    reading.tokenizer,
    isSpecial ? JSON.stringify(rules) : '',
    JSON.stringify(options),
  ];
  const last = setup.calibration.value;
  if (last?.causes.every((cause, index) => cause === causes[index])) return last;

  const { output, blob } = blobSink();
  const { samples, warnings } = await calibrate(setup.file, data.input, {
    ...options,
    ...controls,
    labels,
    recipe: rules,
    output,
  });
  const name = `Measured on ${plural(samples, 'sample')}`;
  const measured = { name, file: blob(), warnings, samples: from, causes };
  setup.calibration.value = measured;
  return measured;
}

/** Those that the request gives, or else those that its rules need. `auto` gathers its own. */
export async function statisticsFor(setup: Setup, request: Request, controls: JobControls) {
  const { statistics, samples, recipe } = request;
  if (statistics || !samples || recipe.rules === 'auto' || !setup.isOneModel) return statistics;
  const { needsCalibration, fitsWeights } = await matchRules(setup.file, recipe.rules, controls);
  // Saved Hessians would take the place of fitting layer by layer.
  if (!needsCalibration || fitsWeights) return undefined;
  return measureStatistics(setup, request, samples, controls);
}

export const startCalibration = (setup: Setup, request: Request, samples: Samples) =>
  startJob(
    { title: 'Calibrating', failure: 'The model was not calibrated', file: setup.file },
    (controls) => measureStatistics(setup, request, samples, controls),
  );

export const pinRange = (setup: Setup, from: StatisticsFile, tensor: string, range: ValueRange) =>
  startJob(
    { title: 'Setting the range', failure: 'The range was not set', file: setup.file },
    async (controls) => {
      const pinned = await setRanges(setup.file, from.file, { [tensor]: range }, controls);
      keep(setup, 'With ranges set by hand', pinned, from.samples);
    },
  );
