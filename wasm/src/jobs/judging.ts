// The caller's side of a verdict: its samples, its metric and its refusal. The verdict itself is the
// engine's; wasm/bindings/verdicts.h is the other side.
import type { Refusal, ResultOf } from '../engine/calls.js';
import type { Engine, EngineRequest } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import { badArgument } from '../options/option.js';
import type { FileInput, NdArray } from '../types/common.js';
import type { DataInput } from '../types/data.js';
import type { SamplingOptions } from '../types/jobs.js';
import type { Basis, Metric, MetricSample, Verdict, VerdictOptions } from '../types/verdict.js';
import type { Selection } from '../worker/tasks.js';
import type { TranscriptIds } from '../worker/transcripts.js';
import type { Feed } from './feed.js';

/** A bound on the task's own figure needs real samples. */
export function verdictOptions(
  { maxAccuracyDrop, metric, maxMetricDrop }: VerdictOptions,
  data?: DataInput,
) {
  if (maxMetricDrop !== undefined && !metric)
    badArgument("The option 'maxMetricDrop' needs a 'metric'");
  if ((data === undefined || isRandom(data)) && (metric || maxAccuracyDrop !== undefined)) {
    badArgument('A bound on the accuracy or on a metric needs real samples to measure it on');
  }
  return { hasMetric: metric !== undefined };
}

/** A metric is shown one signature's outputs at a time, and would never see a transcript. */
export function refuseMetricOfTranscripts({ metric }: VerdictOptions, feeds: Feed[]) {
  if (metric && feeds.some((feed) => feed.hasTranscripts)) {
    badArgument("A 'metric' cannot score transcripts. 'maxAccuracyDrop' bounds their word errors");
  }
}

/** The engine's verdict has token ids in place of the transcripts' texts. */
export async function withTranscripts(
  engine: Engine,
  { transcriptIds, ...verdict }: Verdict & { transcriptIds?: TranscriptIds[] },
): Promise<Verdict> {
  if (!transcriptIds) return verdict;
  return { ...verdict, transcripts: await engine.run('spellTranscripts', transcriptIds) };
}

/** Whether any of the data is random. */
export function isRandom(data?: DataInput): boolean {
  if (typeof data !== 'object' || Object.getPrototypeOf(data) !== Object.prototype) return false;
  if ('random' in data && typeof data.random === 'number') return true;
  return Object.values(data).some(isRandom);
}

/** Whether the model carries anything from one sample to the next, so that their order matters. */
export async function isStream(
  engine: Engine,
  model: FileInput,
  { links, keepState }: SamplingOptions,
) {
  const request = { files: { model }, options: { links, keepState } };
  return (await engine.call('isStream', request)).result;
}

/** The samples of one call, as the engine names them: `samples` to fit, the others to judge. */
export interface SampleSets {
  sets: Partial<Record<'samples' | 'validation' | 'wild', Selection>>;
  feeds: Feed[];
  basis: Basis;
  /** The judging samples all show one scene. */
  oneScene?: boolean;
}

/** `refusal` is the message with which the result is to be refused. */
export interface Judged<Report> extends Refusal {
  report: Report;
  fileSize: number;
  /** With a metric: both models' outputs, for `scoreMetric`. */
  arrays: NdArray[];
}

/** One call that makes a model and judges it. Its report gains what there is to say of the data. */
export async function callJudged<Name extends 'quantize' | 'compress'>(
  engine: Engine,
  name: Name,
  request: EngineRequest<Name>,
  { sets, feeds, basis, oneScene }: SampleSets,
): Promise<Judged<ResultOf<Name>['report']>> {
  const options = {
    ...request.options,
    basis,
    oneScene,
    atChance: feeds.some((feed) => feed.isAtChance),
  };
  const reply = await engine.callOnSamples(name, { ...request, options }, sets);
  Object.values(sets).forEach(({ dataset, refs }, at) => {
    const feed = feeds.find(({ id }) => id === dataset);
    feed?.note(reply.loaded[at]);
    if (refs.length > 0 && reply.loaded[at].samples === 0) throw feed?.noSamples();
  });
  const { report, refusal, refusalKind } = reply.result;
  const ofData = await Promise.all(feeds.map((feed) => feed.warnings(engine)));
  const all = [...ofData.flat(), ...report.warnings];
  const warnings = [...new Map(all.map((warning) => [warning.message, warning])).values()];
  return {
    report: { ...report, verdict: await withTranscripts(engine, report.verdict), warnings },
    refusal,
    refusalKind,
    fileSize: reply.fileSize ?? 0,
    arrays: reply.arrays,
  };
}

function metricSamples(arrays: NdArray[]): MetricSample[] {
  const samples: MetricSample[] = [];
  for (let at = 0; at < arrays.length;) {
    const [index, label, inputCount, count] = arrays[at++].data as Int32Array;
    const signature = new TextDecoder().decode(arrays[at++].data as Uint8Array) || undefined;
    const inputs = arrays.slice(at, (at += inputCount));
    const pairs = arrays.slice(at, (at += 2 * count)) as NdArray<Float32Array>[];
    samples.push({
      ...{ index, signature, inputs },
      label: label < 0 ? undefined : label,
      reference: pairs.filter((_, place) => place % 2 === 0),
      outputs: pairs.filter((_, place) => place % 2 === 1),
    });
  }
  return samples.sort((a, b) => a.index - b.index);
}

/** Asks the caller's metric about both models. */
export async function scoreMetric(metric: Metric, arrays: NdArray[]) {
  const samples = metricSamples(arrays);
  if (samples.every(({ outputs }) => outputs.length === 0)) {
    throw new BitpressError('unsupported', 'The metric has no outputs to score: none ran here');
  }
  const score = async (some: MetricSample[]) => {
    const value = await metric(some);
    if (Number.isFinite(value)) return value;
    throw new BitpressError('bad-argument', `The metric gave ${String(value)}, not a number`);
  };
  return {
    reference: await score(samples.map((sample) => ({ ...sample, outputs: sample.reference }))),
    quantized: await score(samples),
  };
}
