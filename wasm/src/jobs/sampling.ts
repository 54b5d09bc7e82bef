// Choosing among samples in one pass, without knowing how many will come.
import type { SampleRef } from '../data/protocol.js';
import type { Selection } from '../worker/tasks.js';
import type { Feed } from './feed.js';

/** The samples that one call holds in memory together. */
const HELD_BYTES = 2 ** 29;

/** Of the first n samples, floor(n * share) are held out. */
export const heldOutCount = (count: number, share = 0) => Math.floor(count * share + 1e-9);

export async function* splitHoldout(feed: Feed, share = 0) {
  let seen = 0;
  for await (const ref of feed.refs()) {
    yield { ref, isHeldOut: heldOutCount(seen + 1, share) > heldOutCount(seen, share) };
    seen++;
  }
}

/** Keeps up to `most` of the samples offered, evenly spread. */
export class Spread {
  private kept: SampleRef[] = [];
  private offered = 0;
  private stride = 1;
  private readonly most: number;

  constructor(feed: Feed, most: number) {
    this.most = Math.min(most, Math.ceil(HELD_BYTES / feed.sampleBytes));
  }

  offer(ref: SampleRef) {
    if (this.most === 0 || this.offered++ % this.stride !== 0) return;
    if (this.kept.push(ref) === 2 * this.most) {
      this.kept = this.kept.filter((_, at) => at % 2 === 0);
      this.stride *= 2;
    }
  }

  get refs(): SampleRef[] {
    const count = Math.min(this.kept.length, this.most);
    return Array.from(
      { length: count },
      (_, at) => this.kept[Math.floor((at * this.kept.length) / count)],
    );
  }
}

/** All of a data set, of which an even spread is kept. */
export async function selectSpread(feed: Feed, most: number): Promise<Selection> {
  const spread = new Spread(feed, most);
  for await (const ref of feed.refs()) spread.offer(ref);
  return feed.select(spread.refs);
}
