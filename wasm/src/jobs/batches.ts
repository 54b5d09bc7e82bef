// Cuts samples into batches, and runs one engine call over them. The engine spreads each batch over
// its threads.
import type { SampleRef } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { JobOptions } from '../types/common.js';
import type { Feed } from './feed.js';

/** A batch holds this much for each thread, and always one sample. */
const SHARE = { samples: 16, bytes: 2 ** 21 };

/** The sums of a batch of windows are added up first, so its size must not follow the threads. */
const WINDOWS_A_BATCH = 16;

/** For work that only looks at each sample. It bounds what crosses to the worker at once. */
const LOOKED_AT_ONCE = { samples: 4096, bytes: 2 ** 22 };

export interface BatchedWork {
  stage: string;
  /** The engine call that takes a batch as `call.samples()`. */
  call: 'calibratorAdd' | 'validatorAdd';
  feed: Feed;
  refs: AsyncIterable<SampleRef>;
  /** 0 when it is not known. */
  total: number;
}

function sizeForThreads({ hasWindows, sampleBytes }: Feed, threads: number) {
  if (hasWindows) return WINDOWS_A_BATCH;
  return threads * Math.min(SHARE.samples, Math.ceil(SHARE.bytes / sampleBytes));
}

export const sizeForLooking = ({ sampleBytes }: Feed) =>
  Math.min(LOOKED_AT_ONCE.samples, LOOKED_AT_ONCE.bytes / sampleBytes);

/** No batch is empty, and only the last has fewer than `size` samples. */
export async function* batchesOf(
  refs: AsyncIterable<SampleRef> | Iterable<SampleRef>,
  size: number,
) {
  let batch: SampleRef[] = [];
  for await (const ref of refs) {
    if (batch.push(ref) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** Resolves to how many samples were valid. */
export async function runInBatches(
  engine: Engine,
  work: BatchedWork,
  { onProgress }: JobOptions,
): Promise<number> {
  const { feed, stage, total } = work;
  let [done, samples] = [0, 0];

  async function send(batch: SampleRef[]) {
    const { loaded } = await engine.callOnSamples(work.call, {}, { samples: feed.select(batch) });
    feed.note(loaded[0]);
    samples += loaded[0].samples;
    done += batch.length;
    onProgress?.({ stage, done, total });
  }

  onProgress?.({ stage, done, total });
  // The next batch is loaded and queued while one runs, so that the engine never idles between two.
  let running = Promise.resolve();
  for await (const batch of batchesOf(work.refs, sizeForThreads(feed, engine.threads))) {
    const before = running;
    running = send(batch);
    // After a failure the last batch is never awaited.
    running.catch(() => {});
    await before;
  }
  await running;
  if (samples === 0) throw feed.noSamples();
  return samples;
}
