import { host } from '#host';
import { relaxedSimd } from 'wasm-feature-detect';
import { BitpressError } from '../errors.js';
import type { Progress } from '../types/common.js';
import type { Selection, Tasks } from '../worker/tasks.js';
import type { Thread } from './host.js';
import { type Build, buffersOfSamples, type FromWorker, type ToPoolThread } from './protocol.js';

export const chosenBuild: Promise<Build> = relaxedSimd().then((has) => (has ? 'relaxed' : 'simd'));

/** Compiled once, so that workers also share the optimized code. */
let compiled: Promise<{ build: Build; module: WebAssembly.Module }> | undefined;

interface Pending {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

/** One worker with its own engine, and that engine's threads. It runs its tasks in the order they are posted. */
export class EngineWorker {
  onProgress?: (progress: Progress) => void;
  private stopped?: { reason: unknown };
  private readonly thread: Thread;
  private readonly poolThreads: Thread<ToPoolThread>[] = [];
  private readonly started: Promise<void>;
  private readonly pending = new Map<number, Pending>();
  private build: Build = 'simd';
  private nextId = 0;

  private readonly onCrash = (error: Error) => {
    const isMemory = /out of memory|memory limit|allocat/i.test(error.message);
    const kind = isMemory ? 'out-of-memory' : 'internal';
    this.stop(new BitpressError(kind, `The engine's worker stopped: ${error.message}`));
  };

  constructor() {
    this.thread = host.startThread((message) => this.receive(message), this.onCrash);
    compiled ??= chosenBuild.then(async (build) => ({ build, module: await host.compile(build) }));
    this.started = compiled.then(
      (engine) => {
        this.build = engine.build;
        this.thread.post(engine);
      },
      (error) => {
        compiled = undefined;
        this.stop(error);
      },
    );
  }

  get alive() {
    return !this.stopped;
  }

  get threadCount() {
    return this.poolThreads.length;
  }

  setBusy(busy: boolean) {
    this.thread.setBusy(busy);
  }

  async run<Name extends keyof Tasks>(
    task: Name,
    ...args: Parameters<Tasks[Name]>
  ): Promise<Awaited<ReturnType<Tasks[Name]>>> {
    await this.started;
    if (this.stopped) throw this.stopped.reason;
    return new Promise<Awaited<ReturnType<Tasks[Name]>>>((resolve, reject) => {
      const id = this.nextId++;
      const sets = task === 'callOnSamples' ? Object.values(args[2] as object) : [];
      const moved = sets.flatMap(({ loaded }: Selection) => buffersOfSamples(loaded?.samples));
      this.thread.post({ id, task, args }, moved);
      this.pending.set(id, { resolve, reject });
    });
  }

  /** Kills the worker and its threads, and rejects its present and later tasks with `reason`. */
  stop(reason: unknown) {
    if (this.stopped) return;
    this.stopped = { reason };
    for (const thread of [this.thread, ...this.poolThreads]) thread.terminate();
    for (const { reject } of this.pending.values()) reject(reason);
    this.pending.clear();
  }

  private receive(message: FromWorker) {
    if (this.stopped) return;
    if ('progress' in message) return this.tell(message.progress);
    if ('thread' in message) return this.relay(message.thread, message.message);
    const pending = this.pending.get(message.id);
    this.pending.delete(message.id);
    if ('value' in message) return pending?.resolve(message.value);
    const error = new BitpressError(message.kind, message.message);
    pending?.reject(error);
    if (message.fatal) this.stop(error);
  }

  private relay(number: number, message: unknown) {
    try {
      const thread = (this.poolThreads[number] ??= host.startPoolThread(this.onCrash));
      // Only the engine's own worker keeps the process alive.
      thread.setBusy(false);
      thread.post({ build: this.build, message });
    } catch (error) {
      this.onCrash(error as Error);
    }
  }

  private tell(progress: Progress) {
    try {
      this.onProgress?.(progress);
    } catch (error) {
      this.stop(error);
    }
  }
}
