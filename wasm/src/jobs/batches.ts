// Runs one engine call over all samples, batch by batch. The engine spreads each batch over its
// threads.
import type { SampleRef } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { SamplingOptions } from '../types/jobs.js';
import type { Selection } from '../worker/tasks.js';
import type { Feed } from './feed.js';
import { PictureLoaders } from './picture-loaders.js';

/** A batch holds this much for each thread, and always one sample. */
const SHARE = { samples: 16, bytes: 2 ** 21 };

/** The sums of a batch of windows are added up first, so its size must not follow the threads. */
const WINDOWS_A_BATCH = 16;

/** A loader of pictures takes about this long to start. A shorter job gets one only with `jobs`. */
const LOADER_START_MS = 300;

export interface BatchedWork {
  stage: string;
  /** The engine call that takes a batch as `call.samples()`. */
  call: 'calibratorAdd' | 'validatorAdd';
  feed: Feed;
  refs: AsyncIterable<SampleRef>;
  /** 0 when it is not known. */
  total: number;
}

async function* batchesOf({ refs, feed }: BatchedWork, threads: number) {
  const share = Math.min(SHARE.samples, Math.ceil(SHARE.bytes / feed.sampleBytes));
  const size = feed.hasWindows ? WINDOWS_A_BATCH : share * threads;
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
  { jobs, onProgress }: SamplingOptions,
): Promise<number> {
  const { feed, stage, total } = work;
  const loaders = new PictureLoaders(engine, feed);
  const startTime = performance.now();
  let [sent, done, samples] = [0, 0, 0];

  async function send(selection: Selection) {
    sent += selection.refs.length;
    const { loaded } = await engine.callOnSamples(work.call, {}, { samples: selection });
    feed.note(loaded[0]);
    samples += loaded[0].samples;
    onProgress?.({ stage, done: (done += selection.refs.length), total });
  }

  function hasLongToGo() {
    const elapsed = performance.now() - startTime;
    return done > 0 && (total > 0 ? (elapsed * (total - sent)) / done : elapsed) > LOADER_START_MS;
  }

  onProgress?.({ stage, done, total });
  if (jobs !== undefined) await loaders.grow();
  // One batch waits in the engine's queue, so that the engine never idles between two.
  let running = Promise.resolve();
  for await (const batch of batchesOf(work, engine.threads)) {
    const before = running;
    const selection = await loaders.select(batch).catch(async (error) => {
      await before;
      throw error;
    });
    const keptEngineWaiting = loaders.isEmpty || done === sent;
    if (keptEngineWaiting && hasLongToGo()) void loaders.grow();
    running = send(selection);
    // After a failure the last batch is never awaited.
    running.catch(() => {});
    await before;
  }
  await running;
  if (samples === 0) throw feed.noSamples();
  return samples;
}
