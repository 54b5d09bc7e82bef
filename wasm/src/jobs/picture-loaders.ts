// Decoding and resizing pictures is JavaScript, which the engine's threads cannot run. Further
// workers do it while the engine runs the samples before.
import type { SampleRef } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { Selection } from '../worker/tasks.js';
import type { Feed } from './feed.js';

export class PictureLoaders {
  private readonly ready: Engine[] = [];
  private started = 0;
  private readonly most: number;

  constructor(
    private readonly engine: Engine,
    private readonly feed: Feed,
  ) {
    const hasPictures = feed.summary.samples > 0 && feed.summary.inputs.some(({ image }) => image);
    this.most = hasPictures && engine.cores > 1 ? engine.cores : 0;
  }

  get isEmpty() {
    return this.ready.length === 0;
  }

  /** Doubles their number, unless some are still starting. Never rejects. */
  async grow() {
    if (this.started > this.ready.length) return;
    const wanted = Math.min(Math.max(2 * this.started, 1), this.most);
    const added = Array.from({ length: wanted - this.started }, async () => {
      const loader = this.engine.another();
      await this.feed.openIn(loader);
      this.ready.push(loader);
    });
    this.started = wanted;
    // The engine has met any fault of the data. It does without a loader that cannot start.
    await Promise.allSettled(added);
  }

  /** With no loader ready, the engine is left to load the samples itself. */
  async select(refs: SampleRef[]): Promise<Selection> {
    const selection = this.feed.select(refs);
    if (this.isEmpty) return selection;
    const each = Math.ceil(refs.length / this.ready.length);
    const asked = this.ready.map((loader, at) =>
      loader.run('loadSamples', this.feed.select(refs.slice(at * each, (at + 1) * each))),
    );
    // The earliest bad sample is the one to report, whichever loader fails first.
    const parts = (await Promise.allSettled(asked)).map((part) => {
      if (part.status === 'rejected') throw part.reason;
      return part.value;
    });
    const loaded = {
      samples: parts.flatMap(({ samples }) => samples),
      skipped: parts.flatMap(({ skipped }) => skipped),
      warnings: parts.flatMap(({ warnings }) => warnings),
    };
    return { ...selection, loaded };
  }
}
