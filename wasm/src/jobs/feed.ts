// One data set of a job, seen from the caller's thread. Workers load the samples; this only says
// which.
import { postData, postSample, type Stream } from '../data/post.js';
import type { PostedData, SampleRef } from '../data/protocol.js';
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import type { PostedFile } from '../engine/protocol.js';
import { BitpressError } from '../errors.js';
import type { FileInput, Warning } from '../types/common.js';
import type { DataInput, DataSummary } from '../types/data.js';
import type { SamplingOptions } from '../types/jobs.js';
import type { Selection } from '../worker/tasks.js';
import { checkNumber } from './check-options.js';
import { rangeFromLabels, withImageRange } from './image-range.js';
import { untilAborted } from './until-aborted.js';

const SAMPLES_TO_CHECK_SCALING = 16;

let nextId = 0;

/** What the labels of one of a job's data sets show holds for its others. */
const rangesFound = new WeakMap<Engine, Awaited<ReturnType<typeof rangeFromLabels>>>();

export interface LoadNotes {
  skipped: string[];
  warnings: Warning[];
}

export class Feed {
  private readonly warningsByText = new Map<string, Warning>();
  private readonly skipped = new Set<string>();
  private readonly first: SampleRef[] = [];
  private isForJob = false;

  private constructor(
    readonly id: number,
    private readonly model: PostedFile,
    private posted: PostedData,
    private readonly streams: Stream[],
    readonly summary: DataSummary,
    readonly sampleBytes: number,
    private readonly signal?: AbortSignal,
  ) {
    this.note({ skipped: [], warnings: summary.warnings });
  }

  /** For a job, which refuses samples whose scaling is in doubt. */
  static async open(engine: Engine, model: FileInput, input: DataInput, options: SamplingOptions) {
    const feed = await Feed.describe(engine, model, input, options);
    await feed.settleScaling(engine);
    return feed;
  }

  /** For a look at the data, where such doubts are warnings. */
  static async describe(engine: Engine, model: FileInput, input: DataInput, options: SamplingOptions) {
    checkNumber(options, 'maxSamples', { lowest: 1, whole: true });
    checkNumber(options, 'jobs', { lowest: 1, highest: 256, whole: true });
    checkNumber(options, 'holdout', { lowest: 0, highest: 0.9 });
    const id = nextId++;
    const file = await postFile(model, 'model');
    const { posted, streams } = await postData(input, options);
    const { summary, sampleBytes } = await engine.run('openData', id, file, posted);
    return new Feed(id, file, posted, streams, summary, sampleBytes, options.signal);
  }

  private async settleScaling(engine: Engine) {
    this.isForJob = true;
    if (this.summary.needsImageRange) {
      const found =
        rangesFound.get(engine) ??
        (await rangeFromLabels(engine, this.model, this.posted, this.summary));
      rangesFound.set(engine, found);
      this.posted = withImageRange(this.posted, found.range);
      await this.openIn(engine);
      for (const [text, { code }] of this.warningsByText) {
        if (code === 'image-range-needed') this.warningsByText.delete(text);
      }
      this.note({ skipped: [], warnings: [found.warning] });
    }
    const { samples } = this.summary;
    const count = Math.min(samples, SAMPLES_TO_CHECK_SCALING);
    const spread = Array.from({ length: count }, (_, at) => Math.floor((at * samples) / count));
    await this.checkScaling(engine, spread);
  }

  private async checkScaling(engine: Engine, refs: SampleRef[]) {
    const warnings = await engine.run('checkScaling', this.select(refs));
    const fault = warnings.find(({ code }) => code.startsWith('image-range-'));
    if (fault && this.isForJob) throw new BitpressError('bad-data', fault.message);
    this.note({ skipped: [], warnings });
  }

  /** 0 when an iterable does not tell its length. */
  get count(): number {
    const most = this.posted.options.maxSamples ?? Infinity;
    const lengths = this.streams.map(({ samples }) =>
      Array.isArray(samples) ? samples.length : NaN,
    );
    return lengths.reduce((sum, length) => sum + Math.min(length, most), this.summary.samples) || 0;
  }

  async openIn(engine: Engine) {
    await engine.run('openData', this.id, this.model, this.posted);
  }

  select = (refs: SampleRef[]): Selection => ({ dataset: this.id, refs });

  /** Every sample in order. Iterables are used up, so this is for one pass only. */
  async *refs(): AsyncGenerator<SampleRef> {
    for await (const ref of this.allRefs()) {
      if (this.first.length < SAMPLES_TO_CHECK_SCALING) this.first.push(ref);
      yield ref;
    }
    if (this.first.length === 0) throw this.noSamples();
  }

  note({ skipped, warnings }: LoadNotes) {
    for (const reason of skipped) this.skipped.add(reason);
    for (const warning of warnings) this.warningsByText.set(warning.message, warning);
  }

  noSamples(): BitpressError {
    const [skipped] = this.skipped;
    const passedOver = this.summary.warnings.map(({ message }) => ` ${message}`).join('');
    const message = skipped
      ? `Every sample is invalid. ${skipped}`
      : `The data has no samples.${passedOver}`;
    return new BitpressError('bad-data', message);
  }

  /** All there is to say about the data, once it has been gone through. */
  async warnings(engine: Engine): Promise<Warning[]> {
    const isChecked = this.isForJob && this.summary.samples > 0;
    if (!isChecked) await this.checkScaling(engine, this.first);
    const warnings = [...this.warningsByText.values()];
    if (this.skipped.size === 0) return warnings;
    const count =
      this.skipped.size === 1
        ? '1 invalid sample was'
        : `${this.skipped.size} invalid samples were`;
    const message = `${count} skipped. ${[...this.skipped].slice(0, 3).join('. ')}.`;
    return [...warnings, { code: 'samples-skipped', message }];
  }

  private async *allRefs(): AsyncGenerator<SampleRef> {
    for (let index = 0; index < this.summary.samples; index++) yield index;
    const { labels, options } = this.posted;
    if (labels && !Array.isArray(labels) && this.streams.length > 0) {
      throw new BitpressError('bad-argument', 'The labels of a list of samples must be a list too');
    }
    for (const { scope, samples } of this.streams) {
      let index = 0;
      for await (const sample of untilAborted(samples, this.signal)) {
        const posted = postSample(sample, index, scope);
        yield { ...posted, label: posted.label ?? (labels as number[] | undefined)?.[index] };
        if (++index === options.maxSamples) break;
      }
    }
  }
}
