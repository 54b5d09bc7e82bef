import { host } from '#host';
import { pathsIn, sideFilesIn } from '../data/post.js';
import type { MetricScores } from '../engine/calls.js';
import { callEngine, callEngineForFile, type Engine, withEngine } from '../engine/job.js';
import { deliverFile } from '../engine/reply-file.js';
import { BitpressError } from '../errors.js';
import { Dealer } from '../jobs/dealing.js';
import { Feed } from '../jobs/feed.js';
import {
  callJudged,
  isRandom,
  isStream,
  type SampleSets,
  scoreMetric,
  verdictOptions,
} from '../jobs/judging.js';
import { Split } from '../jobs/sampling.js';
import { Survey } from '../jobs/survey.js';
import { readSpec } from '../micro/spec.js';
import { skipped } from '../runtime-check/check.js';
import { isEthosU } from '../runtimes.js';
import { badArgument, checkOptions, plainOptions } from '../options/option.js';
import { COMPRESS } from '../options/schema.js';
import type {
  FileInput,
  JobOptions,
  OutputBytes,
  OutputOptions,
  Warning,
} from '../types/common.js';
import type {
  CompressionInspection,
  CompressionReport,
  CompressOptions,
  LookupTables,
} from '../types/compression.js';

/** More samples than this no longer change what the inputs of a layer look like. */
const MOST_SAMPLES = 256;

async function compressionSamples(
  engine: Engine,
  model: FileInput,
  options: CompressOptions,
): Promise<SampleSets> {
  const { calibration, holdout = 'auto' } = options;
  if (calibration === undefined) return { sets: {}, feeds: [], basis: 'none' };
  const feed = await Feed.open(engine, model, calibration, options);
  const inOrder = await isStream(engine, model, options);
  const survey = await Survey.open(engine, model, options);
  const findings = await survey.examineAll(feed, true);
  const most = { search: MOST_SAMPLES, fitted: MOST_SAMPLES, heldOut: MOST_SAMPLES, inOrder };
  const dealer = new Dealer(feed, new Split(feed, { holdout, inOrder }, findings), most);
  await dealer.dealAll();
  const { sets, basis, oneScene = findings.oneScene } = await dealer.judgingSets(survey, inOrder);
  return {
    sets: { samples: feed.select(dealer.searchRefs), ...sets },
    feeds: [feed],
    basis: isRandom(calibration) ? 'random' : basis,
    oneScene,
  };
}

/** Only TFLite Micro reads look-up tables, so with an op that it cannot run, no runtime is left. */
async function obstacleOnMicro(engine: Engine, model: FileInput) {
  const request = { files: { model }, options: { target: 'micro' as const } };
  const { problems } = (await engine.call('checkTarget', request)).result;
  // A problem of the file as a whole, such as where its buffers lie, ends when it is rewritten.
  const problem = problems.find(({ op, tensor }) => (op ?? tensor) !== undefined);
  if (!problem) return undefined;
  return new BitpressError(
    'unsupported',
    `Only TFLite Micro reads compressed models, and it cannot run this one. ${problem.reason} ` +
      `${problem.remedy} For firmware with kernels of its own, use --force (force).`,
  );
}

/** Stores a model's constants as look-up tables, which TFLite Micro decodes as it runs. */
export async function compress<Options extends CompressOptions>(
  model: FileInput,
  options: Options,
): Promise<{ model: OutputBytes<Options>; report: CompressionReport }> {
  checkOptions(COMPRESS, options);
  const { bits, spec, calibration, output, metric } = options;
  if ((bits === undefined) === (spec === undefined))
    badArgument('Give either an index width in bits or a spec');
  if (output)
    host.checkDistinct(output, [model, spec, ...sideFilesIn(options), ...pathsIn(calibration)]);
  const settings = {
    ...plainOptions(COMPRESS, options),
    ...verdictOptions(options, calibration),
    spec: spec === undefined ? [] : await readSpec(spec),
  };

  return withEngine(options, async (engine) => {
    await engine.useCores(options.jobs);
    // For an Ethos-U the weights stay plain, so the result loads wherever the model did.
    const isExempt = options.force || isEthosU(options.target);
    const obstacle = isExempt ? undefined : await obstacleOnMicro(engine, model);
    const samples = await compressionSamples(engine, model, options);
    const run = (metricScores?: MetricScores) => {
      const request = { files: { model }, options: { ...settings, metricScores } };
      return callJudged(engine, 'compress', request, samples);
    };
    const first = await run();
    // The engine's own refusals come first, since no option lifts those.
    if (obstacle) throw obstacle;
    const judged = metric ? await run(await scoreMetric(metric, first.arrays)) : first;
    const { refusal, fileSize } = judged;
    const report = {
      ...judged.report,
      runtime: skipped(
        'target',
        isEthosU(options.target)
          ? 'the result is for an Ethos-U'
          : 'only TFLite Micro decodes look-up tables',
      ),
    };
    if (refusal) throw new BitpressError('degraded', refusal, report);
    return { model: await deliverFile(engine, fileSize, options), report };
  });
}

/** Restores a plain model from one compressed in either form, by any tool. */
export async function decompress<Options extends OutputOptions = JobOptions>(
  model: FileInput,
  options = {} as Options,
): Promise<{ model: OutputBytes<Options>; warnings: Warning[] }> {
  const request = { files: { model } };
  const reply = await callEngineForFile('decompress', request, options);
  return { model: reply.bytes, warnings: reply.result.warnings };
}

/** Which tensors are compressed, and how. */
export async function inspectCompression(
  model: FileInput,
  options?: JobOptions,
): Promise<CompressionInspection> {
  const request = { files: { model } };
  return (await callEngine('inspectCompression', request, options)).result;
}

/** The tables, indices and values of one tensor that `inspectCompression` lists. */
export async function readLookupTables(
  model: FileInput,
  { subgraph = 0, tensor }: { subgraph?: number; tensor: number },
  options?: JobOptions,
): Promise<LookupTables> {
  const request = { files: { model }, options: { subgraph, tensor } };
  const [tables, indices, values] = (await callEngine('readLookupTables', request, options)).arrays;
  return { tables, indices, values };
}
