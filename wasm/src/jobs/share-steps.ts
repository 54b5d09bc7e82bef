// Chooses the workers that share the steps of a call; core/base/tasks.h tells how they do.
import { host } from '#host';
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import type { FileInput } from '../types/common.js';
import type { Feed } from './feed.js';

/** A step has no more tasks than this where its samples are dealt out. */
const MOST_WORKERS = 8;

/** For all the workers, and for each besides what its model takes. */
const MEMORY_BYTES = { all: 2 ** 31, eachWorker: 2 ** 27 };

/**
 * By the kind of work. Under `leastModelBytes`, starting another worker takes longer than its share
 * would. `heldShare` is how many times the model's size each worker holds.
 */
const WORK = {
  /** A model that runs is held as stored and as packed, besides samples and activations. */
  fitting: { leastModelBytes: 2 ** 17, heldShare: 4 },
  checking: { leastModelBytes: 2 ** 21, heldShare: 4 },
  /** A decoder's weights are read as they are needed. Its codes and the windows stay. */
  windows: { leastModelBytes: 2 ** 21, heldShare: 1 / 2 },
  /** Weights stream through. Their scales stay, and for a moment their messages do too. */
  weights: { leastModelBytes: 2 ** 27, heldShare: 1 / 32 },
};

export interface SharedSteps {
  work: keyof typeof WORK;
  model: FileInput;
  feeds: Feed[];
  jobs?: number;
  /** Engines that the job has already. They are used first. */
  started?: Engine[];
}

async function defaultCount(engine: Engine, { work, model }: SharedSteps) {
  // Each worker would get a copy, which takes as long as its share of the weights.
  if (work === 'weights' && (model instanceof Uint8Array || model instanceof ArrayBuffer)) return 1;
  const modelBytes = await engine.run('sizeOf', await postFile(model, 'model'));
  const { leastModelBytes, heldShare } = WORK[work];
  if (modelBytes < leastModelBytes) return 1;
  const { all, eachWorker } = MEMORY_BYTES;
  return Math.min(host.cores, Math.floor(all / (eachWorker + heldShare * modelBytes)));
}

/** Resolves to the other engines, with the feeds open in each. */
export async function findHelpers(
  [first, another]: [Engine, () => Engine],
  steps: SharedSteps,
): Promise<Engine[]> {
  if (!host.canWait) return [];
  const { feeds, jobs, started = [] } = steps;
  const wanted = jobs ?? (await defaultCount(first, steps));
  const count = Math.max(Math.min(wanted, MOST_WORKERS), 1) - 1;
  const engines = Array.from({ length: count }, (_, at) => started[at] ?? another());
  const opened = await Promise.allSettled(
    engines.map((engine) => {
      engine.muteProgress();
      return Promise.all(feeds.map((feed) => feed.openIn(engine)));
    }),
  );
  // The first engine met any fault of the input. One more that cannot start is done without.
  return engines.filter((_, at) => opened[at].status === 'fulfilled');
}
