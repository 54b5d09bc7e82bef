// Lends workers to jobs. A job has its workers to itself, so cancelling one can kill them.
import { host } from '#host';
import { EngineWorker } from './engine-worker.js';

/** More than the cores, so that a quick job need not wait behind long ones. */
const MOST_JOBS = host.cores + 2;

/** A WebAssembly heap never shrinks: only ending its worker gives the memory back. */
const LARGEST_IDLE_HEAP_BYTES = 256 * 2 ** 20;

const idle: EngineWorker[] = [];
const waitingJobs = new Set<() => void>();
let runningJobs = 0;

/** Resolves, when the job may start, to the function that ends its turn. */
export async function takeTurn(signal?: AbortSignal): Promise<() => void> {
  signal?.throwIfAborted();
  if (runningJobs < MOST_JOBS) runningJobs++;
  else await waitForTurn(signal);
  return () => {
    const [next] = waitingJobs;
    if (next) next();
    else runningJobs--;
  };
}

function waitForTurn(signal?: AbortSignal) {
  return new Promise<void>((resolve, reject) => {
    const leave = () => {
      waitingJobs.delete(leave);
      signal?.removeEventListener('abort', leave);
      if (signal?.aborted) reject(signal.reason);
      else resolve();
    };
    waitingJobs.add(leave);
    signal?.addEventListener('abort', leave);
  });
}

/** The one used last, whose cache most likely holds the model. */
export function borrowWorker(): EngineWorker {
  let worker = idle.pop();
  while (worker && !worker.alive) worker = idle.pop();
  worker ??= new EngineWorker();
  worker.setBusy(true);
  return worker;
}

export async function returnWorker(worker: EngineWorker) {
  worker.onProgress = undefined;
  const heapBytes = await worker.run('endJob').catch(() => Infinity);
  const addsIdleThreads = worker.threadCount > 0 && idle.some((other) => other.threadCount > 0);
  if (heapBytes > LARGEST_IDLE_HEAP_BYTES || idle.length >= MOST_JOBS || addsIdleThreads) {
    worker.stop(new Error('The job has ended'));
  } else {
    worker.setBusy(false);
    idle.push(worker);
  }
}
