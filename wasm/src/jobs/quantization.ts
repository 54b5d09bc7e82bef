// The steps of `quantize` that involve samples: calibrating, and feeding the search and the check.
import type { MetricScores } from '../engine/calls.js';
import type { Engine, EngineRequest } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import type { FileInput, Warning } from '../types/common.js';
import type { QuantizeOptions } from '../types/jobs.js';
import type { Report } from '../types/report.js';
import { runCalibration } from './calibration.js';
import { Dealer, distinctSets, type JudgingSets } from './dealing.js';
import { Feed } from './feed.js';
import {
  callJudged,
  isRandom,
  isStream,
  type Judged,
  refuseMetricOfTranscripts,
  type SampleSets,
  scoreMetric,
} from './judging.js';
import { selectSpread, Split } from './sampling.js';
import { Survey } from './survey.js';

const SEARCH_SAMPLES = { asked: 512, auto: 128 };
/** Each takes a whole run of an encoder, and tells of dozens of tokens. */
const SEARCH_TRANSCRIPTS = { asked: 64, auto: 32 };
const CHECK_SAMPLES = { calibration: 32, separate: 1000 };

export type QuantizeRequest = EngineRequest<'quantize'> & { files: { model: FileInput } };

export interface Prepared extends SampleSets {
  calibrated: boolean;
  warnings: Warning[];
}

const hasGoal = ({ minSnr, maxBytes, curve, widen }: QuantizeOptions) =>
  minSnr !== undefined || maxBytes !== undefined || curve === true || widen === true;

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
  refuseMetricOfTranscripts(options, prepared.feeds);
  const inOrder = await isStream(engine, model, options);
  const survey = await Survey.open(engine, model, options);
  const dealer =
    calibration === undefined
      ? undefined
      : await dealCalibration(engine, { request, prepared, survey, inOrder, fits }, options);
  if (validation !== undefined) {
    const feed = prepared.feeds[sets.length - 1];
    const { refs } = await selectSpread(feed, validationSamples ?? CHECK_SAMPLES.separate, inOrder);
    await dealer?.showFitted(survey);
    const judging = await distinctSets(survey, feed, refs, inOrder);
    return withJudging(prepared, isRandom(validation) ? { ...judging, basis: 'random' } : judging);
  }
  if (!dealer) return prepared;
  const judging = await dealer.judgingSets(survey, inOrder);
  // Saved statistics may have been made of these very samples, unless the caller says how they split.
  const mayBeFitted = statistics !== undefined && options.holdout === undefined;
  const basis = isRandom(calibration) ? 'random' : mayBeFitted ? 'calibration' : judging.basis;
  return withJudging(prepared, { ...judging, basis });
}

const withJudging = (prepared: Prepared, judging: JudgingSets): Prepared => ({
  ...prepared,
  ...judging,
  sets: { ...prepared.sets, ...judging.sets },
});

/** Calibrates if the job needs that, and adds the search's samples to `prepared`. */
async function dealCalibration(
  engine: Engine,
  job: {
    request: QuantizeRequest;
    prepared: Prepared;
    survey: Survey;
    inOrder: boolean;
    fits: boolean;
  },
  options: QuantizeOptions,
) {
  const { request, prepared, survey, inOrder, fits } = job;
  const { validation, validationSamples } = options;
  const [feed] = prepared.feeds;
  const random = isRandom(options.calibration);
  const holdout = options.holdout ?? (validation === undefined && !random ? 'auto' : 0);
  const findings = await survey.examineAll(feed, validation === undefined);
  prepared.oneScene = findings.oneScene;
  const split = new Split(feed, { holdout, inOrder }, findings);
  const { asked, auto } = feed.hasTranscripts ? SEARCH_TRANSCRIPTS : SEARCH_SAMPLES;
  const dealer = new Dealer(feed, split, {
    search: wantsSearch(options) || fits ? asked : isAuto(options) ? auto : 0,
    fitted: validationSamples ?? CHECK_SAMPLES.calibration,
    heldOut: validationSamples ?? CHECK_SAMPLES.separate,
    inOrder,
  });
  if (prepared.calibrated) {
    const opening = {
      files: { model: request.files.model },
      options: { ...request.options, hessians: false },
      save: false,
      random,
    };
    const data = { feed, refs: dealer.deal(), total: split.count(({ isFitted }) => isFitted) };
    prepared.warnings = (await runCalibration(engine, opening, data, options)).warnings;
  } else {
    await dealer.dealAll();
  }
  prepared.sets.samples = feed.select(dealer.searchRefs);
  return dealer;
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
  for (let isRerun = false; ; isRerun = true) {
    const scores = { candidateScores, metricScores: candidateScores.result, isRerun };
    const asked = { ...request, options: { ...request.options, ...scores } };
    const judged = await callJudged(engine, 'quantize', asked, prepared);
    const { auto, verdict, warnings } = judged.report;
    if (!metric || judged.refusal || verdict.metric || verdict.status === 'fail') {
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
