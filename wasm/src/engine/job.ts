// How the API calls the engine. `callEngine` and `callEngineForFile` serve most features.
import { host } from '#host';
import { withOwnBuffer } from '../arrays.js';
import type { BitpressError } from '../errors.js';
import type {
  FileInput,
  JobOptions,
  NdArray,
  OutputBytes,
  OutputOptions,
} from '../types/common.js';
import type { CallName, Calls, ResultOf, SharedCallName } from './calls.js';
import type { Selection } from '../worker/tasks.js';
import type { EngineWorker } from './engine-worker.js';
import { postFile } from './files.js';
import { borrowWorker, returnWorker, takeTurn } from './pool.js';
import {
  COUNTER,
  type EngineReply,
  type EngineSample,
  type PostedFile,
  type PostedRequest,
} from './protocol.js';
import { deliverFile } from './reply-file.js';

/** The arguments of a C++ function exported with `export_call`; see wasm/bindings/call.h. */
export interface EngineRequest<Name extends CallName> {
  /** `call.file(name)` and `call.model(name)` */
  files?: { [File in Calls[Name]['files']]?: FileInput };
  /** `call.options()`, `call.integer(key)` and the like. Crosses as JSON. */
  options?: Calls[Name]['options'];
  /** `call.arrays()` */
  arrays?: NdArray[];
  /** `call.samples()` */
  samples?: EngineSample[];
}

const postArray = (array: NdArray) => ({ ...array, data: withOwnBuffer(array.data) });

async function postRequest<Name extends CallName>(
  request: EngineRequest<Name>,
): Promise<PostedRequest> {
  const files: Record<string, PostedFile> = {};
  for (const [name, file] of Object.entries<FileInput | undefined>(request.files ?? {})) {
    if (file !== undefined) files[name] = await postFile(file, name);
  }
  const samples = request.samples?.map((sample) => ({
    ...sample,
    inputs: sample.inputs.map(postArray),
  }));
  return {
    files,
    // These belong to this thread, so a caller's options can be passed as they are.
    options: JSON.stringify({
      ...request.options,
      signal: undefined,
      onProgress: undefined,
      output: undefined,
    }),
    arrays: request.arrays?.map(postArray),
    sampleSets: samples && { samples },
  };
}

/** What the engines of one job share. */
class Job {
  hasEnded = false;
  private readonly heldPaths = new Map<string, ReturnType<typeof host.holdPath>>();

  /** Each call and each worker opens a task's files anew, and all must get the same ones. */
  holdFiles(args: unknown[]) {
    const parts = args.flatMap((arg) => [
      arg,
      ...Object.values((arg as PostedRequest | undefined)?.files ?? {}),
    ]);
    for (const file of parts as (PostedFile | undefined)[]) {
      if (!(file instanceof Object && 'path' in file)) continue;
      if (!this.heldPaths.has(file.path)) this.heldPaths.set(file.path, host.holdPath(file.path));
      file.descriptor = this.heldPaths.get(file.path)?.descriptor;
    }
  }

  releaseFiles() {
    for (const held of this.heldPaths.values()) held?.release();
  }
}

/** An engine for the length of a job. What a call keeps is there for the next. */
export class Engine {
  constructor(
    private readonly worker: EngineWorker,
    private readonly job: Job,
  ) {}

  /** A step that outlives its job must not reach the worker, which may by then serve another. */
  readonly run: EngineWorker['run'] = (task, ...args) => {
    if (this.job.hasEnded) return Promise.reject(new Error('The job has ended'));
    this.job.holdFiles(args);
    return this.worker.run(task, ...args);
  };

  muteProgress() {
    this.worker.onProgress = undefined;
  }

  async call<Name extends CallName>(name: Name, request: EngineRequest<Name> = {}) {
    return (await this.run('call', name, await postRequest(request))) as EngineReply<
      ResultOf<Name>
    >;
  }

  /** The worker loads `call.samples(set)` for itself, and tells what it met on the way. */
  async callOnSamples<Name extends CallName>(
    name: Name,
    request: EngineRequest<Name>,
    sets: Record<string, Selection>,
  ) {
    const reply = await this.run('callOnSamples', name, await postRequest(request), sets);
    return reply as typeof reply & EngineReply<ResultOf<Name>>;
  }

  /** Shares the call's steps with `helpers`. All then hold the same reply. */
  async callTogether<Name extends SharedCallName>(
    helpers: Engine[],
    name: Name,
    request: EngineRequest<Name>,
    sets: Record<string, Selection>,
  ) {
    const engines = [this, ...helpers];
    const posted = await postRequest(request);
    const ports = engines.map(() => engines.map((): MessagePort | undefined => undefined));
    for (let one = 0; one < engines.length; one++) {
      for (let other = 0; other < one; other++) {
        ({ port1: ports[one][other], port2: ports[other][one] } = new MessageChannel());
      }
    }
    const counters = host.sharedCounters(Object.keys(COUNTER).length);
    const faults: unknown[] = [];
    const replies = engines.map((engine, rank) =>
      engine.run('callTogether', name, posted, sets, ports[rank], counters).catch((error) => {
        faults.push(error);
        // A worker that has died cannot tell the others to stop waiting.
        if (!engine.worker.alive) for (const { worker } of engines) worker.stop(faults[0]);
      }),
    );
    const [reply] = await Promise.all(replies);
    if (!reply || faults.length > 0)
      throw faults.find((fault) => (fault as BitpressError).kind !== 'internal') ?? faults[0];
    return reply as typeof reply & EngineReply<ResultOf<Name>>;
  }
}

/** Runs a job. `another` lends it one more engine each time. All are freed when it ends. */
export async function withEngine<T>(
  { signal, onProgress }: JobOptions,
  job: (engine: Engine, another: () => Engine) => Promise<T>,
): Promise<T> {
  const endTurn = await takeTurn(signal);
  const workers: EngineWorker[] = [];
  const state = new Job();
  const another = () => {
    signal?.throwIfAborted();
    const worker = borrowWorker();
    worker.onProgress = onProgress;
    workers.unshift(worker);
    return new Engine(worker, state);
  };
  const cancel = () => workers.forEach((worker) => worker.stop(signal?.reason));
  signal?.addEventListener('abort', cancel);
  try {
    return await job(another(), another);
  } finally {
    state.hasEnded = true;
    for (const worker of workers) await returnWorker(worker);
    state.releaseFiles();
    signal?.removeEventListener('abort', cancel);
    endTurn();
  }
}

/** A job of one call. */
export function callEngine<Name extends CallName>(
  name: Name,
  request: EngineRequest<Name>,
  options: JobOptions = {},
) {
  return withEngine(options, (engine) => engine.call(name, request));
}

/** A job of one call that replies with a file, which is returned or streamed to `output`. */
export async function callEngineForFile<Name extends CallName, Options extends OutputOptions>(
  name: Name,
  request: EngineRequest<Name>,
  options: Options,
): Promise<EngineReply<ResultOf<Name>> & { bytes: OutputBytes<Options> }> {
  if (options.output) host.checkDistinct(options.output, Object.values(request.files ?? {}));
  return withEngine(options, async (engine) => {
    const reply = await engine.call(name, request);
    return { ...reply, bytes: await deliverFile(engine, reply.fileSize ?? 0, options) };
  });
}
