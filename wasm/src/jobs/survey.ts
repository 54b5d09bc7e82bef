// Shows a job's samples to the engine, which finds those that prove little: copies, wild ones, and a
// set that shows one scene. core/validate/sample_survey.h has the rules.
import type { SampleRef } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { FileInput } from '../types/common.js';
import type { SamplingOptions } from '../types/jobs.js';
import type { VerdictOptions } from '../types/verdict.js';
import { batchesOf, sizeForLooking } from './batches.js';
import type { Feed } from './feed.js';

/** These show what kind of output a wild sample's answer is. */
const ORDINARY_SAMPLES = 16;

type Options = Pick<SamplingOptions & VerdictOptions, 'links' | 'keepState' | 'outputKind'>;
type Refs = () => AsyncIterable<SampleRef> | Iterable<SampleRef>;

/** What was found among some samples, by their places. */
export interface Findings {
  /** The place of the first sample like each copy. It is negative if that was shown earlier. */
  copies: Map<number, number>;
  /** Whether each wild sample's answer survives being clipped to the size of the others. */
  wild: Map<number, boolean>;
  oneScene: boolean;
}

export const noFindings = (): Findings => ({ copies: new Map(), wild: new Map(), oneScene: false });

export class Survey {
  /** For each sample that the engine has seen, its place among all that were offered. */
  private readonly places: number[] = [];
  private offered = 0;

  private constructor(
    private readonly engine: Engine,
    private readonly model: FileInput,
    private readonly options: Options,
  ) {}

  static async open(engine: Engine, model: FileInput, { links, keepState, outputKind }: Options) {
    await engine.call('surveyOpen');
    return new Survey(engine, model, { links, keepState, outputKind });
  }

  /** `judges`: the verdict rests on these samples, or on a part of them. */
  async add(feed: Feed, refs: Refs, judges: boolean) {
    for await (const batch of batchesOf(refs(), sizeForLooking(feed))) {
      const sets = { samples: feed.select(batch) };
      const reply = await this.engine.callOnSamples('surveyAdd', { options: { judges } }, sets);
      feed.note(reply.loaded[0]);
      let seen = 0;
      for (const ref of batch) {
        const isValid = reply.result[seen] === (typeof ref === 'number' ? ref : ref.index);
        if (isValid) this.places.push(this.offered);
        seen += Number(isValid);
        this.offered++;
      }
    }
  }

  /** Adds the samples, and tells of them. The feed gets a warning for each wild one. */
  async examine(feed: Feed, refs: Refs, judges: boolean): Promise<Findings> {
    const start = this.offered;
    await this.add(feed, refs, judges);
    const { result } = await this.engine.call('surveyFinish');
    const placeOf = (seen: number) => this.places[seen] - start;
    const copies = result.copies.map(([copy, first]) => [placeOf(copy), placeOf(first)] as const);
    const findings = {
      copies: new Map(copies.filter(([copy]) => copy >= 0)),
      wild: new Map<number, boolean>(),
      oneScene: result.oneScene,
    };
    const wild = new Map(result.wild.map((own) => [placeOf(own.place), own]));
    if (![...wild.keys()].some((place) => place >= 0)) return findings;

    const ordinary: SampleRef[] = [];
    const wildRefs = new Map<number, SampleRef>();
    let place = 0;
    for await (const ref of refs()) {
      if (wild.has(place)) wildRefs.set(place, ref);
      else if (ordinary.length < ORDINARY_SAMPLES) ordinary.push(ref);
      place++;
    }
    for (const [at, ref] of wildRefs) {
      const request = {
        files: { model: this.model },
        options: { ...this.options, ...wild.get(at) },
      };
      const sets = { samples: feed.select(ordinary), wild: feed.select([ref]) };
      const { survives, warning } = (await this.engine.callOnSamples('tryClipping', request, sets))
        .result;
      findings.wild.set(at, survives);
      feed.note({ skipped: [], warnings: [warning] });
    }
    return findings;
  }

  /** The same for a whole feed. An iterable cannot be read twice, so nothing is found in it. */
  examineAll(feed: Feed, judges: boolean): Promise<Findings> {
    if (feed.count === 0) return Promise.resolve(noFindings());
    return this.examine(feed, () => feed.refs(), judges);
  }
}
