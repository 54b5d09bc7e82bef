// Deals a job's samples out to fitting and to the verdict, so that no sample, nor any copy of it,
// serves both.
import type { SampleRef } from '../data/protocol.js';
import type { Feed } from './feed.js';
import { HELD_OUT } from './holdout.js';
import type { SampleSets } from './judging.js';
import { type Split, Spread } from './sampling.js';
import type { Survey } from './survey.js';

export interface Hands {
  /** The most samples that a search gets, and that judge it. */
  search: number;
  heldOut: number;
  /** The most of the fitted samples that judge it, when none is held out. */
  fitted: number;
  inOrder: boolean;
}

export type JudgingSets = Pick<SampleSets, 'sets' | 'basis' | 'oneScene'>;

/** Keeps some of a split's samples for each use as they go by. */
export class Dealer {
  private readonly search: Spread;
  private readonly fitted: Spread;
  private readonly heldOut: Spread;
  private readonly wild: SampleRef[] = [];
  private readonly fittedWild: SampleRef[] = [];

  constructor(
    private readonly feed: Feed,
    private readonly split: Split,
    { search, fitted, heldOut, inOrder }: Hands,
  ) {
    [this.search, this.fitted, this.heldOut] = [search, fitted, heldOut].map(
      (most) => new Spread(feed, most, inOrder),
    );
  }

  /** Goes through the split once, and gives the samples to calibrate on. */
  async *deal(): AsyncGenerator<SampleRef> {
    for await (const { ref, isFitted, isHeldOut, isCopy, isWild } of this.split) {
      if (isWild) this.wild.push(ref);
      if (isWild && isFitted) this.fittedWild.push(ref);
      const spreads =
        isWild || isCopy ? [] : isHeldOut ? [this.heldOut] : [this.search, this.fitted];
      for (const spread of spreads) spread.add(ref);
      if (isFitted) yield ref;
    }
  }

  /** For a job that calibrates nothing. */
  async dealAll() {
    const refs = this.deal();
    while (!(await refs.next()).done);
  }

  get searchRefs(): SampleRef[] {
    const { refs } = this.search;
    return refs.length > 0 ? [...refs, ...this.fittedWild] : [];
  }

  /** Shows the survey what was kept of an iterable, which it could not go through beforehand. */
  async showFitted(survey: Survey) {
    if (this.feed.count > 0) return;
    await survey.add(this.feed, () => [...this.search.refs, ...this.fitted.refs], false);
  }

  /** What is held out judges the result. With nothing held out, some of the rest must. */
  async judgingSets(survey: Survey, inOrder: boolean): Promise<JudgingSets> {
    const { feed } = this;
    const basis = this.heldOut.refs.length > 0 ? 'held-out' : 'calibration';
    const refs = (basis === 'held-out' ? this.heldOut : this.fitted).refs;
    if (feed.count > 0)
      return { sets: { validation: feed.select(refs), wild: feed.select(this.wild) }, basis };
    if (basis === 'held-out') await this.showFitted(survey);
    const distinct = await distinctSets(survey, feed, refs, inOrder);
    return basis === 'held-out' ? distinct : { ...distinct, basis };
  }
}

/**
 * The samples without their copies, and without those that the survey has seen among the fitted
 * ones. Where that leaves too few, those stay, and the verdict says that they were fitted.
 */
export async function distinctSets(
  survey: Survey,
  feed: Feed,
  refs: SampleRef[],
  inOrder: boolean,
): Promise<JudgingSets> {
  const { copies, wild, oneScene } = await survey.examine(feed, () => refs, true);
  const byFirst = new Map<number, SampleRef>();
  refs.forEach((ref, place) => {
    const first = inOrder ? place : (copies.get(place) ?? place);
    if (!wild.has(place) && !byFirst.has(first)) byFirst.set(first, ref);
  });
  const unseen = [...byFirst].filter(([first]) => first >= 0).map(([, ref]) => ref);
  const isApart = unseen.length >= Math.min(HELD_OUT.least, byFirst.size);
  const validation = feed.select(isApart ? unseen : [...byFirst.values()]);
  return {
    sets: { validation, wild: feed.select(refs.filter((_, place) => wild.has(place))) },
    basis: isApart ? 'held-out' : 'calibration',
    oneScene,
  };
}
