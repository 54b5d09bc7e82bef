// How the API calls the engine. `callEngine` and `callEngineForFile` serve most features.
import { host } from '#host';
import { withOwnBuffer } from '../arrays.js';
import type { Loaded } from '../data/dataset.js';
import type {
  FileInput,
  JobOptions,
  NdArray,
  OutputBytes,
  OutputOptions,
} from '../types/common.js';
import type { CallName, Calls, ResultOf } from './calls.js';
import type { Selection } from '../worker/tasks.js';
import type { EngineWorker } from './engine-worker.js';
import { postFile } from './files.js';
import { borrowWorker, returnWorker, takeTurn } from './pool.js';
import type { EngineReply, EngineSample, PostedFile, PostedRequest } from './protocol.js';
import { deliverFile } from './reply-file.js';

/** Unless `jobs` is given, a job that ends sooner than this starts no threads. */
const THREAD_DELAY_MS = 100;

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
  readonly workers: EngineWorker[] = [];
  private readonly heldPaths = new Map<string, ReturnType<typeof host.holdPath>>();

  constructor(private readonly options: JobOptions) {}

  /** Lends the job one more engine, until it ends. */
  borrowEngine(): Engine {
    this.options.signal?.throwIfAborted();
    const worker = borrowWorker();
    worker.onProgress = this.options.onProgress;
    this.workers.unshift(worker);
    return new Engine(worker, this);
  }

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

export type SampleLoader = (selection: Selection) => Promise<Loaded>;

/** An engine for the length of a job. What a call keeps is there for the next. */
export class Engine {
  /** How many cores the job may use, and how many of them this engine's threads can. */
  cores = 1;
  threads = 1;
  /** By data set, for those whose samples other workers load. */
  readonly loaders = new Map<number, SampleLoader>();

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

  /** One more engine of the same job. */
  another(): Engine {
    return this.job.borrowEngine();
  }

  /** Lets the job's later calls use `jobs` cores, or else all. */
  async useCores(jobs?: number) {
    this.cores = jobs ?? host.cores;
    this.threads = host.canShareMemory ? this.cores : 1;
    await this.run('useThreads', this.threads, jobs === undefined ? THREAD_DELAY_MS : 0);
  }

  async call<Name extends CallName>(name: Name, request: EngineRequest<Name> = {}) {
    return (await this.run('call', name, await postRequest(request))) as EngineReply<
      ResultOf<Name>
    >;
  }

  /** Loads each `call.samples(set)`, and tells what it met on the way. */
  async callOnSamples<Name extends CallName>(
    name: Name,
    request: EngineRequest<Name>,
    sets: Record<string, Selection>,
  ) {
    const posted: Record<string, Selection> = {};
    for (const [set, selection] of Object.entries(sets)) {
      posted[set] = {
        ...selection,
        loaded: await this.loaders.get(selection.dataset)?.(selection),
      };
    }
    const reply = await this.run('callOnSamples', name, await postRequest(request), posted);
    return reply as typeof reply & EngineReply<ResultOf<Name>>;
  }
}

/** Runs a job. Its engines are freed when it ends. */
export async function withEngine<T>(
  options: JobOptions,
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const { signal } = options;
  const endTurn = await takeTurn(signal);
  const job = new Job(options);
  const cancel = () => job.workers.forEach((worker) => worker.stop(signal?.reason));
  signal?.addEventListener('abort', cancel);
  try {
    return await work(job.borrowEngine());
  } finally {
    job.hasEnded = true;
    for (const worker of job.workers) await returnWorker(worker);
    job.releaseFiles();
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
