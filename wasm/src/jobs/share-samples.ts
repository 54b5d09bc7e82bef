// Runs one engine call over all samples, batch by batch, on as many workers as pay off.
import { host } from '#host';
import type { SampleRef } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { EngineReply } from '../engine/protocol.js';
import type { SamplingOptions } from '../types/jobs.js';
import type { Feed } from './feed.js';

/** Batches depend on the model alone, never on the workers, so their sums do not either. */
const BATCH = { samples: 16, bytes: 2 ** 20 };

/** One batch waits in each worker's queue, so that it never idles between two. */
const BATCHES_A_WORKER = 2;

const MOST_DEFAULT_WORKERS = 8;
const MEMORY_FOR_WORKERS_BYTES = 2 ** 31;

/** A worker takes about this long to start, so a job that is over sooner gets none. */
const WORKER_START_MS = 150;

export interface SharedWork {
  stage: string;
  /** The engine call that takes a batch as `call.samples()`. */
  call: 'calibratorAdd' | 'validatorAdd';
  feed: Feed;
  refs: AsyncIterable<SampleRef>;
  /** 0 when it is not known. */
  total: number;
  /** Readies one more engine as the first was. Left out when the order of samples matters. */
  prepare?(engine: Engine): Promise<unknown>;
  /** Gets the replies in the order of the samples. */
  collect?(reply: EngineReply): void | Promise<void>;
}

/** How many workers a job may have, given what one of them needs. */
async function workerLimit(engine: Engine, jobs?: number): Promise<number> {
  if (jobs !== undefined) return jobs;
  const { result } = await engine.call('memoryUse');
  const fitting = Math.max(Math.floor(MEMORY_FOR_WORKERS_BYTES / result.heapBytes), 1);
  return Math.min(host.cores, MOST_DEFAULT_WORKERS, fitting);
}

async function* batchesOf({ refs, feed }: SharedWork) {
  const size = Math.min(BATCH.samples, Math.ceil(BATCH.bytes / feed.sampleBytes));
  let batch: SampleRef[] = [];
  for await (const ref of refs) {
    if (batch.push(ref) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** The engines that are ready, and how many batches each has queued. */
class WorkerPool {
  readonly queued = new Map<Engine, number>();
  readonly starting: Promise<unknown>[] = [];
  private wake?: () => void;

  add(engine: Engine) {
    this.change(engine, 0);
  }

  change(engine: Engine, batches: number) {
    this.queued.set(engine, (this.queued.get(engine) ?? 0) + batches);
    this.wake?.();
  }

  async leastBusy(): Promise<Engine> {
    for (;;) {
      const [engine, batches] = [...this.queued].reduce((a, b) => (b[1] < a[1] ? b : a));
      if (batches < BATCHES_A_WORKER) return engine;
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }
}

/** Resolves to the other engines that took part, and to how many samples were valid. */
export async function shareSamples(
  [first, another]: [Engine, () => Engine],
  work: SharedWork,
  { jobs, onProgress }: SamplingOptions,
): Promise<{ helpers: Engine[]; samples: number }> {
  const { feed, stage, total, prepare } = work;
  const pool = new WorkerPool();
  pool.add(first);
  const startTime = performance.now();
  let [done, samples] = [0, 0];
  let mayGrow = prepare !== undefined;
  let hasFailed = false;
  let inOrder = Promise.resolve();

  async function grow() {
    mayGrow = false;
    for (let count = await workerLimit(first, jobs); count > 1; count--) {
      const engine = another();
      const ready = Promise.all([feed.openIn(engine), prepare?.(engine)]);
      // The first engine met any fault of the input. One more that cannot start is done without.
      pool.starting.push(
        ready.then(
          () => pool.add(engine),
          () => {},
        ),
      );
    }
  }

  function isWorthGrowing() {
    const elapsed = performance.now() - startTime;
    const left = total > 0 ? (elapsed * (total - done)) / done : elapsed;
    return done > 0 && elapsed > WORKER_START_MS / 3 && left > 2 * WORKER_START_MS;
  }

  function send(engine: Engine, batch: SampleRef[]) {
    pool.change(engine, 1);
    const reply = engine.callOnSamples(work.call, {}, { samples: feed.select(batch) });
    reply.catch(() => (hasFailed = true)).finally(() => pool.change(engine, -1));
    // Awaiting replies in order also makes the earliest bad sample the one reported.
    inOrder = inOrder.then(async () => {
      const { loaded, ...rest } = await reply;
      feed.note(loaded[0]);
      samples += loaded[0].samples;
      await work.collect?.(rest);
      onProgress?.({ stage, done: (done += batch.length), total });
    });
    inOrder.catch(() => (hasFailed = true));
  }

  onProgress?.({ stage, done, total });
  if (mayGrow && jobs !== undefined) await grow().then(() => Promise.all(pool.starting));
  for await (const batch of batchesOf(work)) {
    if (mayGrow && isWorthGrowing()) await grow();
    const engine = await pool.leastBusy();
    if (hasFailed) break;
    send(engine, batch);
  }
  await inOrder;
  if (samples === 0) throw feed.noSamples();
  return { helpers: [...pool.queued.keys()].slice(1), samples };
}
