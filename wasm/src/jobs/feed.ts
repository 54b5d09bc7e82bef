// One data set of a job, seen from the caller's thread. Workers load the samples; this only says
// which.
import type { Opened } from '../data/dataset.js';
import { postData, postSample, type Stream } from '../data/post.js';
import type { PostedData, SampleRef } from '../data/protocol.js';
import { spreadPlaces } from '../data/spread.js';
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import type { PostedFile } from '../engine/protocol.js';
import { BitpressError } from '../errors.js';
import { checkValues } from '../options/option.js';
import { SAMPLING } from '../options/schema.js';
import type { FileInput, Warning } from '../types/common.js';
import type { DataInput, DataSummary } from '../types/data.js';
import type { SamplingOptions } from '../types/jobs.js';
import type { Selection } from '../worker/tasks.js';
import { batchesOf, sizeForLooking } from './batches.js';
import { rangeFromLabels, withImageRange } from './image-range.js';
import { faultOfLabels } from './label-check.js';
import { startPictureLoaders } from './picture-loaders.js';
import { untilAborted } from './until-aborted.js';

const SAMPLES_TO_CHECK_SCALING = 16;

let nextId = 0;

export interface LoadNotes {
  skipped: string[];
  warnings: Warning[];
}

export class Feed {
  private readonly warningsByText = new Map<string, Warning>();
  private readonly skipped = new Set<string>();
  private readonly first: SampleRef[] = [];
  /** The places, among all samples, of those that were found invalid before the job began. */
  private readonly invalid = new Set<number>();
  private isForJob = false;

  private opened!: Opened;

  private constructor(
    readonly id: number,
    private readonly model: PostedFile,
    private posted: PostedData,
    private readonly streams: Stream[],
    private readonly signal?: AbortSignal,
  ) {}

  /** For a job, which refuses samples whose scaling or labels are in doubt. */
  static async open(engine: Engine, model: FileInput, input: DataInput, options: SamplingOptions) {
    return (await Feed.openAll(engine, model, [{ input, options }]))[0];
  }

  /** For a caller that measures no accuracy, and so takes the labels as they are. */
  static async openUnjudged(
    engine: Engine,
    model: FileInput,
    input: DataInput,
    options: SamplingOptions,
  ) {
    const feed = await Feed.describe(engine, model, input, options);
    await Feed.settleScaling(engine, [feed]);
    return feed;
  }

  /**
   * A job's data sets, which are read alike: the first table sets the order of columns, and what
   * any labels show about scaling holds for all.
   */
  static async openAll(
    engine: Engine,
    model: FileInput,
    sets: { input: DataInput; options: SamplingOptions }[],
  ) {
    const feeds: Feed[] = [];
    for (const { input, options } of sets) {
      feeds.push(await Feed.describe(engine, model, input, options, feeds.at(-1)));
    }
    await Feed.settleScaling(engine, feeds);
    for (const feed of feeds) {
      await feed.checkLabels(engine);
      await feed.dropInvalid(engine);
    }
    await startPictureLoaders(engine, feeds);
    return feeds;
  }

  private static async settleScaling(engine: Engine, feeds: Feed[]) {
    const unscaled = feeds.filter(({ summary }) => summary.needsImageRange);
    if (unscaled.length > 0) {
      const best = unscaled.reduce((a, b) => (b.summary.labelled > a.summary.labelled ? b : a));
      const { range, warning } = await rangeFromLabels(
        engine,
        best.model,
        best.posted,
        best.summary,
      );
      for (const feed of feeds)
        await feed.reopen(engine, withImageRange(feed.posted, range), warning);
    }
    for (const feed of feeds) {
      feed.isForJob = true;
      await feed.checkScaling(engine, spreadPlaces(SAMPLES_TO_CHECK_SCALING, feed.summary.samples));
    }
  }

  /** For a look at the data, where such doubts are warnings. */
  static async describe(
    engine: Engine,
    model: FileInput,
    input: DataInput,
    options: SamplingOptions,
    earlier?: Feed,
  ) {
    checkValues(SAMPLING, options);
    const file = await postFile(model, 'model');
    const { posted, streams } = await postData(input, options);
    const feed = new Feed(nextId++, file, posted, streams, options.signal);
    await feed.reopen(engine, { ...posted, headings: earlier?.opened.headings });
    return feed;
  }

  get summary(): DataSummary {
    return this.opened.summary;
  }

  /** The original is no better than chance on the labels that were found beside the samples. */
  get isAtChance(): boolean {
    return this.posted.ignoresLabels === true;
  }

  get hasWindows(): boolean {
    return this.opened.hasWindows;
  }

  get hasTranscripts(): boolean {
    return this.opened.hasTranscripts;
  }

  get sampleBytes(): number {
    return this.opened.sampleBytes;
  }

  private async reopen(engine: Engine, posted: PostedData, ...reasons: Warning[]) {
    this.posted = posted;
    this.opened = await engine.run('openData', this.id, this.model, posted);
    for (const [text, { code }] of this.warningsByText) {
      if (['image-range-needed', 'class-order-assumed'].includes(code))
        this.warningsByText.delete(text);
    }
    this.note({ skipped: [], warnings: [...reasons, ...this.summary.warnings] });
  }

  /** Labels that were asked for must be the model's. Those found beside the data are dropped. */
  private async checkLabels(engine: Engine) {
    const { posted, opened } = this;
    if (!opened.scores || posted.linked.length > 0) return;
    const fault = await faultOfLabels(engine, this.model, posted, opened.scores);
    if (!fault) return;
    if (posted.labels || posted.classes || posted.options.labelColumn)
      throw new BitpressError('bad-data', fault);
    const warning = { code: 'labels-ignored', message: `The labels are not used. ${fault}.` };
    await this.reopen(engine, { ...posted, ignoresLabels: true }, warning);
  }

  /**
   * Finds the samples to skip before any are held out, as the split would otherwise count on them.
   * An iterable cannot be read twice, so its invalid samples are skipped as they come.
   */
  private async dropInvalid(engine: Engine) {
    if (!this.posted.options.skipInvalid || this.count === 0) return;
    let place = 0;
    for await (const refs of batchesOf(this.allRefs(), sizeForLooking(this))) {
      for (const fault of await engine.run('faultsOf', this.select(refs))) {
        if (fault !== undefined) {
          this.invalid.add(place);
          this.skipped.add(fault);
        }
        place++;
      }
    }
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
    const all = lengths.reduce((sum, length) => sum + Math.min(length, most), this.summary.samples);
    return all - this.invalid.size || 0;
  }

  async openIn(engine: Engine) {
    await engine.run('openData', this.id, this.model, this.posted);
  }

  select = (refs: SampleRef[]): Selection => ({ dataset: this.id, refs });

  /** Every sample in order. Iterables are used up, so this is for one pass only. */
  async *refs(): AsyncGenerator<SampleRef> {
    let place = 0;
    for await (const ref of this.allRefs()) {
      if (this.invalid.has(place++)) continue;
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
    const areIndices = Array.isArray(labels) && labels.every((label) => typeof label === 'number');
    if (labels && !areIndices && this.streams.length > 0) {
      throw new BitpressError(
        'bad-argument',
        'The labels of a list of samples must be a list of class indices',
      );
    }
    for (const { scope, samples } of this.streams) {
      let index = 0;
      for await (const sample of untilAborted(samples, this.signal)) {
        const posted = postSample(sample, index, scope);
        const label = posted.label ?? (labels as number[] | undefined)?.[index];
        yield { ...posted, label: label === undefined ? label : label - (options.firstLabel ?? 0) };
        if (++index === options.maxSamples) break;
      }
    }
  }
}
