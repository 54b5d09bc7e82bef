// The steps of `quantize` that involve samples: calibrating, and feeding the search and the check.
import type { MetricScores } from '../engine/calls.js';
import type { Engine, EngineRequest } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import type { FileInput, Warning } from '../types/common.js';
import type { QuantizeOptions } from '../types/jobs.js';
import type { Report } from '../types/report.js';
import { runCalibration } from './calibration.js';
import { Feed } from './feed.js';
import {
  callJudged,
  checkingSet,
  isRandom,
  isStream,
  type Judged,
  type SampleSets,
  scoreMetric,
} from './judging.js';
import { selectSpread, Split, Spread } from './sampling.js';
import { findWildSamples } from './wild-samples.js';

const SEARCH_SAMPLES = { asked: 512, auto: 128 };
const CHECK_SAMPLES = { calibration: 32, separate: 1000 };

export type QuantizeRequest = EngineRequest<'quantize'> & { files: { model: FileInput } };

export interface Prepared extends SampleSets {
  calibrated: boolean;
  warnings: Warning[];
}

const hasGoal = ({ minSnr, maxBytes, curve }: QuantizeOptions) =>
  minSnr !== undefined || maxBytes !== undefined || curve === true;

export const wantsSearch = (options: QuantizeOptions) =>
  options.effort === 'best' || hasGoal(options);

export const isAuto = ({ recipe = 'auto' }: QuantizeOptions) => recipe === 'auto';

async function needsCalibration(
  engine: Engine,
  request: QuantizeRequest,
  options: QuantizeOptions,
) {
  const { calibration, statistics } = options;
  const hasSamples = calibration !== undefined && !(isAuto(options) && isRandom(calibration));
  const asked = { files: request.files, options: { ...request.options, hasSamples } };
  const mustCalibrate =
    statistics === undefined && (await engine.call('needsCalibration', asked)).result;
  if (calibration !== undefined || !(mustCalibrate || wantsSearch(options))) return mustCalibrate;
  throw new BitpressError(
    'bad-data',
    wantsSearch(options)
      ? 'A search for the best model measures it, and so needs calibration samples'
      : `${isAuto(options) ? 'Computing in integers' : 'This recipe'} needs calibration samples ` +
          'or saved statistics. Without data, only weights can be quantized, as the default does.',
  );
}

export async function prepareSamples(
  engine: Engine,
  model: FileInput,
  request: QuantizeRequest,
  options: QuantizeOptions,
): Promise<Prepared> {
  const { calibration, validation, validationSamples, statistics } = options;
  const calibrated = await needsCalibration(engine, request, options);
  const fits =
    (calibration ?? statistics) !== undefined &&
    (await engine.call('fitsWeights', { options: request.options })).result;
  const prepared: Prepared = { calibrated, sets: {}, feeds: [], basis: 'none', warnings: [] };
  const labels = validation === undefined ? options.labels : undefined;
  const sets = [
    ...(calibration === undefined ? [] : [{ input: calibration, options: { ...options, labels } }]),
    ...(validation === undefined ? [] : [{ input: validation, options }]),
  ];
  if (sets.length === 0) return prepared;
  prepared.feeds = await Feed.openAll(engine, model, sets);
  const inOrder = await isStream(engine, model, options);
  if (validation !== undefined) {
    const most = validationSamples ?? CHECK_SAMPLES.separate;
    prepared.sets.validation = await selectSpread(prepared.feeds[sets.length - 1], most, inOrder);
    prepared.basis = isRandom(validation) ? 'random' : 'held-out';
  }
  if (calibration === undefined) return prepared;

  const [feed] = prepared.feeds;
  const random = isRandom(calibration);
  const holdout = options.holdout ?? (validation === undefined && !random ? 'auto' : 0);
  const split = new Split(feed, { holdout, inOrder }, await findWildSamples(engine, feed));
  const { asked, auto } = SEARCH_SAMPLES;
  const search = new Spread(
    feed,
    wantsSearch(options) || fits ? asked : isAuto(options) ? auto : 0,
    inOrder,
  );
  const fitted = new Spread(feed, validationSamples ?? CHECK_SAMPLES.calibration, inOrder);
  const heldOut = new Spread(feed, validationSamples ?? CHECK_SAMPLES.separate, inOrder);
  async function* refs() {
    for await (const { ref, isHeldOut } of split) {
      for (const spread of isHeldOut ? [heldOut] : [search, fitted]) spread.add(ref);
      if (calibrated && !isHeldOut) yield ref;
    }
  }
  if (calibrated) {
    const opening = {
      files: { model },
      options: { ...request.options, hessians: false },
      save: false,
      random,
    };
    const data = { feed, refs: refs(), total: split.fittedCount };
    prepared.warnings = (await runCalibration(engine, opening, data, options)).warnings;
  } else {
    await refs().next();
  }
  prepared.sets.samples = feed.select(search.refs);
  if (validation !== undefined) return prepared;

  const { selection, basis } = checkingSet(feed, heldOut.refs, fitted.refs);
  prepared.sets.validation = selection;
  // Saved statistics may have been made of these very samples, unless the caller says how they split.
  const mayBeFitted = statistics !== undefined && options.holdout === undefined;
  prepared.basis = random ? 'random' : mayBeFitted ? 'calibration' : basis;
  return prepared;
}

/** The engine's own part. With a metric it runs again, knowing each candidate's score so far. */
export async function quantizeAndCheck(
  engine: Engine,
  request: QuantizeRequest,
  prepared: Prepared,
  options: QuantizeOptions,
): Promise<Judged<Report>> {
  const { metric } = options;
  const candidateScores: Record<string, MetricScores> = {};
  for (;;) {
    const scores = { candidateScores, metricScores: candidateScores.result };
    const asked = { ...request, options: { ...request.options, ...scores } };
    const judged = await callJudged(engine, 'quantize', asked, prepared);
    const { auto, verdict, warnings } = judged.report;
    if (!metric || verdict.metric || verdict.status === 'fail') {
      const added = prepared.warnings.filter(
        ({ message }) => !warnings.some((known) => known.message === message),
      );
      return { ...judged, report: { ...judged.report, warnings: [...warnings, ...added] } };
    }
    // Under a goal, the result is the search's and no candidate of `auto`.
    const candidate = hasGoal(options) ? undefined : auto?.candidates.find(({ chosen }) => chosen);
    candidateScores[candidate?.name ?? 'result'] = await scoreMetric(metric, judged.arrays);
  }
}
