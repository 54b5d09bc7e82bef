// Choosing among samples in one pass, without knowing how many will come.
import type { SampleRef } from '../data/protocol.js';
import type { Selection } from '../worker/tasks.js';
import type { Feed } from './feed.js';
import { goldenFraction, type HoldoutOptions, holdoutRule } from './holdout.js';
import { type Findings, noFindings } from './survey.js';

/** The samples that one call holds in memory together. */
const HELD_BYTES = 2 ** 29;
const FEWEST_OF_A_SIGNATURE = 4;

export interface SplitSample {
  ref: SampleRef;
  /** It gives ranges. */
  isFitted: boolean;
  /** It is kept from all fitting, for the verdict to rest on. */
  isHeldOut: boolean;
  /** It repeats an earlier sample, whose side it takes, and counts for nothing more. */
  isCopy: boolean;
  /** It is far larger than the rest, and is always checked, apart from them. */
  isWild: boolean;
}

/** A feed's samples, each with what it serves for. */
export class Split {
  hasHeldOut = false;
  private readonly isHeldOut: (index: number) => boolean;
  private readonly copies: Findings['copies'];
  private readonly wild: Findings['wild'];

  constructor(
    private readonly feed: Feed,
    options: HoldoutOptions,
    { copies, wild } = noFindings(),
  ) {
    this.wild = wild;
    // The steps of a stream may repeat, and each still moves the state on.
    this.copies = options.inOrder ? new Map() : copies;
    // A signature must not lose its few samples, or its part of a stream, to the default.
    const { inputs } = feed.summary;
    const signatures = new Set(inputs.map(({ signature }) => signature)).size;
    const isAtRisk =
      signatures > 1 &&
      (options.inOrder || inputs.some(({ samples }) => samples < FEWEST_OF_A_SIGNATURE));
    const distinct = feed.count - new Set([...this.copies.keys(), ...wild.keys()]).size;
    this.isHeldOut = holdoutRule(
      distinct,
      isAtRisk && options.holdout === 'auto' ? {} : options,
      Math.max(signatures, 1),
    );
  }

  /** How many samples have this use; 0 when it is not known. */
  count(use: (sample: Omit<SplitSample, 'ref'>) => boolean): number {
    const next = this.uses();
    let count = 0;
    for (let place = 0; place < this.feed.count; place++) count += Number(use(next()));
    return count;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<SplitSample> {
    const next = this.uses();
    for await (const ref of this.feed.refs()) {
      const use = next();
      this.hasHeldOut ||= use.isHeldOut;
      yield { ref, ...use };
    }
  }

  /** Returns a function that gives the use of each sample in turn. */
  private uses() {
    const heldOut = new Set<number>();
    let [place, distinct] = [-1, 0];
    return (): Omit<SplitSample, 'ref'> => {
      const survives = this.wild.get(++place);
      if (survives !== undefined)
        return { isFitted: !survives, isHeldOut: false, isCopy: false, isWild: true };
      const first = this.copies.get(place);
      const isHeldOut = first === undefined ? this.isHeldOut(distinct++) : heldOut.has(first);
      if (isHeldOut && this.copies.size > 0) heldOut.add(place);
      return { isFitted: !isHeldOut, isHeldOut, isCopy: first !== undefined, isWild: false };
    };
  }
}

/** Keeps up to `most` of the samples added: evenly spread, or `inOrder` the first of them. */
export class Spread {
  private kept: { ref: SampleRef; index: number }[] = [];
  private count = 0;
  private readonly most: number;

  constructor(
    feed: Feed,
    most: number,
    private readonly inOrder = false,
  ) {
    this.most = Math.min(most, Math.ceil(HELD_BYTES / feed.sampleBytes));
  }

  add(ref: SampleRef) {
    if (this.kept.push({ ref, index: this.count++ }) > 2 * this.most) this.thin();
  }

  get refs(): SampleRef[] {
    this.thin();
    return this.kept.map(({ ref }) => ref);
  }

  private thin() {
    const rank = (index: number) => (this.inOrder ? index : goldenFraction(index));
    this.kept = this.kept
      .sort((a, b) => rank(a.index) - rank(b.index))
      .slice(0, this.most)
      .sort((a, b) => a.index - b.index);
  }
}

/** All of a data set, of which some are kept. */
export async function selectSpread(feed: Feed, most: number, inOrder = false): Promise<Selection> {
  const spread = new Spread(feed, most, inOrder);
  for await (const ref of feed.refs()) spread.add(ref);
  return feed.select(spread.refs);
}
