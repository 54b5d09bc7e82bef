// The WebAssembly module, seen from its worker.
import createRelaxed from '#engine/relaxed';
import createSimd from '#engine/simd';
import { arrayClassOf, bytesOf } from '../arrays.js';
import type { CallName, ResultOf } from '../engine/calls.js';
import type { Build, EngineReply, PostedFile, PostedRequest } from '../engine/protocol.js';
import { BitpressError, type ErrorKind } from '../errors.js';
import type { NdArray } from '../types/common.js';
import { createHeap } from './heap.js';
import { bytesReader, openFile, type Reader, type WorkerHost } from './reader.js';

const PROGRESS_INTERVAL_MS = 50;

interface Answer {
  json?: string;
  arrays: NdArray[];
  fileSize?: number;
  errorKind?: ErrorKind;
  errorMessage: string;
}

type Exports = Record<CallName, (request: object) => Answer>;

function mapValues<From, To>(record: Record<string, From> = {}, convert: (value: From) => To) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

/** Adds the embedders of a bundle's decoder, under the names that `Call::companions` looks for. */
function withEmbedders(files: Record<string, PostedFile> = {}) {
  const all = { ...files };
  for (const [name, { bundled }] of Object.entries(files)) {
    for (const role of ['embedder', 'perLayerEmbedder'] as const)
      if (bundled?.[role]) all[`${name}.${role}`] = bundled[role];
  }
  return all;
}

export class Core {
  private readonly openReaders: Reader[] = [];
  private readFailure?: unknown;
  private lastProgress = { stage: '', time: 0 };

  private constructor(
    readonly host: WorkerHost,
    private readonly exports: Exports,
    private readonly mostHeapBytes: number,
  ) {}

  static async start(host: WorkerHost, build: Build, module: WebAssembly.Module): Promise<Core> {
    const { memory, mostBytes } = createHeap();
    let threads = 0;
    const exports = await (build === 'relaxed' ? createRelaxed : createSimd)({
      wasmMemory: memory,
      instantiateWasm(imports: WebAssembly.Imports, receive: (...made: object[]) => void) {
        receive(new WebAssembly.Instance(module, imports), module);
      },
      // These two are for wasm/bindings/threads.js.
      readDescriptor: host.readDescriptor,
      newThread() {
        const thread = threads++;
        return { postMessage: (message: unknown) => host.post({ thread, message }) };
      },
    });
    return new Core(host, exports as Exports, mostBytes);
  }

  call<Name extends CallName>(
    name: Name,
    request: PostedRequest = {},
  ): EngineReply<ResultOf<Name>> {
    return this.replyOf(this.exports[name](this.lendRequest(request)));
  }

  /** Until the job ends. */
  useThreads(count: number, delayMs: number) {
    const options = { count, delayMs, heapBytes: this.mostHeapBytes };
    this.call('useThreads', { options: JSON.stringify(options) });
  }

  private lendRequest(request: PostedRequest) {
    this.readFailure = undefined;
    return {
      files: mapValues(withEmbedders(request.files), (file) => this.lendFile(file)),
      options: request.options ?? '{}',
      arrays: request.arrays?.map(this.lendArray),
      sampleSets: mapValues(request.sampleSets, (samples) =>
        samples.map((sample) => ({ ...sample, inputs: sample.inputs.map(this.lendArray) })),
      ),
      progress: this.progress,
    };
  }

  private replyOf<Name extends CallName>(answer: Answer): EngineReply<ResultOf<Name>> {
    if (this.readFailure) throw this.readFailure;
    if (answer.errorKind) throw new BitpressError(answer.errorKind, answer.errorMessage);
    return {
      result: answer.json === undefined ? undefined : JSON.parse(answer.json),
      arrays: answer.arrays.map((array) => ({
        ...array,
        data: new (arrayClassOf(array.type))(array.data.buffer),
      })),
      fileSize: answer.fileSize,
    };
  }

  /** Stays open until the job ends. */
  open(file: PostedFile): Reader {
    const reader = openFile(this.host, file);
    this.openReaders.push(reader);
    return reader;
  }

  /** Frees all that the job kept. Returns the size of the heap. */
  endJob(): number {
    this.call('endJob');
    for (const reader of this.openReaders.splice(0)) reader.close?.();
    this.lastProgress = { stage: '', time: 0 };
    return this.call('memoryUse').result.heapBytes;
  }

  readonly progress = (stage: string, done: number, total: number) => {
    const time = performance.now();
    const isDue = time - this.lastProgress.time >= PROGRESS_INTERVAL_MS;
    if (!isDue && stage === this.lastProgress.stage && done !== total) return;
    this.lastProgress = { stage, time };
    this.host.post({ progress: { stage, done, total } });
  };

  private lendFile(file: PostedFile) {
    return { ...this.lend(this.open(file)), key: 'key' in file ? file.key : undefined };
  }

  private readonly lendArray = ({ type, shape, data }: NdArray) => ({
    type,
    shape,
    reader: this.lend(bytesReader(bytesOf(data))),
  });

  /** An exception must not unwind through C++, so it is held until the call has returned. */
  private lend(reader: Reader) {
    return {
      size: reader.size,
      descriptor: reader.descriptor,
      start: reader.start,
      tryRead: (offset: number, into: Uint8Array) => {
        try {
          reader.read(offset, into);
          return true;
        } catch (error) {
          this.readFailure = error;
          return false;
        }
      },
    };
  }
}
