// Choosing among samples in one pass, without knowing how many will come.
import type { SampleRef } from '../data/protocol.js';
import type { Selection } from '../worker/tasks.js';
import type { Feed } from './feed.js';
import { goldenFraction, type HoldoutOptions, holdoutRule } from './holdout.js';

/** The samples that one call holds in memory together. */
const HELD_BYTES = 2 ** 29;
const FEWEST_OF_A_SIGNATURE = 4;

/** A feed's samples, each with whether it is held out. */
export class Split {
  hasHeldOut = false;
  private readonly isHeldOut: (index: number) => boolean;

  constructor(
    private readonly feed: Feed,
    options: HoldoutOptions,
    /** The places of samples that serve neither side. */
    private readonly leftOut = new Set<number>(),
  ) {
    // A signature must not lose its few samples, or its part of a stream, to the default.
    const { inputs } = feed.summary;
    const isAtRisk =
      new Set(inputs.map(({ signature }) => signature)).size > 1 &&
      (options.inOrder || inputs.some(({ samples }) => samples < FEWEST_OF_A_SIGNATURE));
    this.isHeldOut = holdoutRule(feed.count, isAtRisk && options.holdout === 'auto' ? {} : options);
  }

  /** 0 when it is not known. */
  get fittedCount(): number {
    let count = 0;
    for (let index = 0; index < this.feed.count; index++) {
      if (!this.isHeldOut(index) && !this.leftOut.has(index)) count++;
    }
    return count;
  }

  async *[Symbol.asyncIterator]() {
    let index = 0;
    for await (const ref of this.feed.refs()) {
      const isHeldOut = this.isHeldOut(index);
      if (this.leftOut.has(index++)) continue;
      this.hasHeldOut ||= isHeldOut;
      yield { ref, isHeldOut };
    }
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
