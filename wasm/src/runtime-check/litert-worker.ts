import { host } from '#host';
import { chosenBuild } from '../engine/engine-worker.js';
import type { Thread } from '../engine/host.js';
import type { FromLiteRt, ToLiteRt, Trial } from './protocol.js';

/** A WebAssembly heap never shrinks, so a worker that held a larger model is ended. */
const LARGEST_IDLE_MODEL_BYTES = 2 ** 25;

/** Kept between jobs, so that a process loads the runtime once. */
let idle: LiteRtWorker | undefined;

/** A worker with the official runtime, for one trial at a time. */
class LiteRtWorker {
  readonly thread: Thread<ToLiteRt>;
  /** Resolves once the worker has been told what to load, which must precede any trial. */
  readonly started: Promise<void>;
  onReply?: (reply: FromLiteRt) => void;
  crash?: FromLiteRt;

  constructor(
    readonly folder: string,
    readonly isPlain: boolean,
  ) {
    this.thread = host.startLiteRt(
      (reply) => this.onReply?.(reply),
      ({ message }) => {
        this.crash = { stage: 'start', message };
        this.onReply?.(this.crash);
      },
    );
    this.started = chosenBuild.then((build) =>
      this.thread.post({ folder, build: isPlain ? 'simd' : build }),
    );
  }
}

function borrow(folder: string, isPlain = false): LiteRtWorker {
  const worker = idle;
  idle = undefined;
  if (worker?.folder === folder && worker.isPlain === isPlain && !worker.crash) return worker;
  worker?.thread.terminate();
  return new LiteRtWorker(folder, isPlain);
}

function giveBack(worker: LiteRtWorker) {
  idle?.thread.terminate();
  worker.thread.setBusy(false);
  idle = worker;
}

/** Loads the runtime while the job does its other work. */
export const preloadLiteRt = (folder: string) => giveBack(borrow(folder));

/** A model that takes longer than `limitMs` has failed, as one whose loop never ends. */
export function runOnLiteRt(
  folder: string,
  trial: Trial,
  { limitMs, signal, isPlain }: { limitMs: number; signal?: AbortSignal; isPlain?: boolean },
): Promise<FromLiteRt> {
  signal?.throwIfAborted();
  const worker = borrow(folder, isPlain);
  return new Promise((resolve, reject) => {
    const message = `it did not finish in ${Math.round(limitMs / 1000)} seconds`;
    const timer = setTimeout(() => end({ stage: 'inference', message }), limitMs);
    const cancel = () => end();
    function end(reply?: FromLiteRt) {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
      worker.onReply = undefined;
      const isSound = reply && 'outputs' in reply;
      if (isSound && trial.model.length <= LARGEST_IDLE_MODEL_BYTES) giveBack(worker);
      else worker.thread.terminate();
      if (reply) resolve(reply);
      else reject(signal?.reason);
    }
    signal?.addEventListener('abort', cancel);
    worker.onReply = end;
    worker.thread.setBusy(true);
    void worker.started.then(() => worker.thread.post(trial));
  });
}
