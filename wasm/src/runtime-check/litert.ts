// Runs models in a worker of its own. It uses the WebAssembly bindings of @litertjs/core, as the
// package's Tensor class has no int8, int16, int64 or bool.
import type { LiteRt } from '@litertjs/core';
import { bytesOf } from '../arrays.js';
import { messageOf } from '../errors.js';
import type { NdArray } from '../types/common.js';
import type { FromLiteRt, Inference, ToLiteRt, Trial, TrialFailure } from './protocol.js';

type Bindings = LiteRt['liteRtWasm'];
type TensorBuffer = ReturnType<Bindings['LiteRtTensorBuffer']['createManaged']>;
type TensorType = ReturnType<TensorBuffer['tensorType']>;
type Model = ReturnType<Bindings['loadModel']>;
type Compiled = Awaited<ReturnType<Bindings['compileModel']>>;
type Names = ReturnType<ReturnType<Model['getSignature']>['inputNames']>;

export type ModuleFactory = (options: { locateFile(name: string): string }) => Promise<Bindings>;

const SCRIPTS = { relaxed: 'litert_wasm_internal.js', simd: 'litert_wasm_compat_internal.js' };

/** A batch lasts long enough for a browser's coarse clock. A slow model gets only the first. */
const TIMING = { batches: 5, batchMs: 1, totalMs: 300 };

const DELEGATE_FAILURE =
  /delegate.*fail|fail.*(delegate|xnnpack)|restored original execution plan/i;

/** After this line a run still returns buffers, which hold whatever was in memory. */
const RUN_FAILURE = /Failed to (invoke|allocate tensors)/;

function listOf(names: Names): string[] {
  const list = Array.from({ length: names.size() }, (_, at) => names.get(at));
  names.delete();
  return list;
}

class Session {
  private readonly signatures;

  constructor(
    private readonly wasm: Bindings,
    private readonly environment: Parameters<Bindings['loadModel']>[0],
    private readonly model: Model,
    private readonly compiled: Compiled,
  ) {
    this.signatures = Array.from({ length: model.getNumSignatures() }, (_, index) => {
      const own = model.getSignature(index);
      const [inputs, outputs] = [listOf(own.inputNames()), listOf(own.outputNames())];
      const key = own.key();
      own.delete();
      return { index, key, inputs, outputs };
    });
  }

  /** Calls `use` with a function that runs the inference and gives its outputs in order. */
  async feed<T>(inference: Inference, use: (run: () => Promise<TensorBuffer[]>) => Promise<T>) {
    const named = this.signatures.find(({ key }) => key === inference.signature);
    const { index, inputs, outputs } = named ?? this.signatures[0];
    const buffers = inputs.map((name, at) => {
      const array = inference.inputs.find((input) => named && input.name === name);
      return this.bufferOf(array ?? inference.inputs[at], this.model.getInputTensorType(index, at));
    });
    const result = await use(async () => {
      const results = await this.compiled.run(index, buffers);
      return named ? inference.outputNames.map((name) => results[outputs.indexOf(name)]) : results;
    });
    for (const buffer of buffers) buffer.delete();
    return result;
  }

  take(buffer: TensorBuffer) {
    const start = buffer.lock(this.wasm.LiteRtTensorBufferLockMode.READ);
    const bytes = this.wasm.HEAPU8.slice(start, start + buffer.packedSize());
    buffer.unlock();
    buffer.delete();
    return bytes;
  }

  private bufferOf({ shape, data }: NdArray, stored: TensorType): TensorBuffer {
    const { wasm } = this;
    const extents = new wasm.VectorInt32();
    for (const extent of shape) extents.push_back(extent);
    const layout = wasm.LiteRtLayout.create(extents);
    const type = wasm.LiteRtRankedTensorType.create(stored.elementType(), layout);
    const memory = wasm.LiteRtTensorBufferType.HOST_MEMORY;
    const buffer = wasm.LiteRtTensorBuffer.createManaged(
      this.environment,
      memory,
      type,
      data.byteLength,
    );
    for (const handle of [extents, layout, type, stored]) handle.delete();
    const start = buffer.lock(wasm.LiteRtTensorBufferLockMode.WRITE);
    wasm.HEAPU8.set(bytesOf(data), start);
    buffer.unlock();
    return buffer;
  }
}

/** The shortest time, which other processes disturb least. */
async function timeOf(run: () => Promise<TensorBuffer[]>): Promise<number> {
  const begin = performance.now();
  let shortest = Infinity;
  for (let batch = 0; batch < TIMING.batches; batch++) {
    const start = performance.now();
    let runs = 0;
    for (; performance.now() - start < TIMING.batchMs || runs === 0; runs++) {
      for (const buffer of await run()) buffer.delete();
    }
    shortest = Math.min(shortest, (performance.now() - start) / runs);
    if (performance.now() - begin > TIMING.totalMs) break;
  }
  return shortest;
}

/** Returns the worker's message handler. After a failure the worker must not be used again. */
export function serveLiteRt(
  loadScript: (path: string) => ModuleFactory,
  post: (message: FromLiteRt, transfer: ArrayBuffer[]) => void,
): (message: ToLiteRt) => void {
  // The runtime tells of some failures only in its log, which is not for the user's console.
  let log: string[] = [];
  console.log = console.warn = console.error = (line) => void log.push(String(line));

  async function start(folder: string, script: string) {
    const wasm = await loadScript(folder + script)({ locateFile: (name) => folder + name });
    wasm.setupLogging();
    return { wasm, environment: wasm.LiteRtEnvironment.create(null) };
  }
  let started: ReturnType<typeof start>;

  async function perform({ model: file, inferences }: Trial): Promise<FromLiteRt> {
    let stage: TrialFailure['stage'] = 'start';
    try {
      const { wasm, environment } = await started;
      [stage, log] = ['load', []];
      const address = wasm._malloc(file.length);
      wasm.HEAPU8.set(file, address);
      const model = wasm.loadModel(environment, address, file.length);
      const options = { accelerator: 'wasm', cpuOptions: { numThreads: 1 } } as const;
      const compiled = await wasm.compileModel(environment, model, options);
      const session = new Session(wasm, environment, model, compiled);
      stage = 'inference';
      const outputs = [];
      for (const inference of inferences) {
        const buffers = await session.feed(inference, (run) => run());
        if (log.some((line) => RUN_FAILURE.test(line))) {
          if (log.some((line) => DELEGATE_FAILURE.test(line))) stage = 'delegate';
          throw new Error('the inference failed');
        }
        outputs.push(buffers.map((buffer) => session.take(buffer)));
      }
      const ms = await session.feed(inferences[0], timeOf);
      compiled.delete();
      model.delete();
      wasm._free(address);
      return { outputs, ms, delegateError: log.find((line) => DELEGATE_FAILURE.test(line)) };
    } catch (error) {
      const logged = log.find((line) => line.startsWith('ERROR'));
      return {
        stage,
        message:
          logged?.replace(/^ERROR: (\S+\.cc\S* )?|\.$/g, '') ??
          messageOf(error).replace(/\s+/g, ' '),
      };
    }
  }

  return async (message) => {
    if ('folder' in message) {
      started = start(message.folder.replace(/\/?$/, '/'), SCRIPTS[message.build]);
      started.catch(() => {});
      return;
    }
    const reply = await perform(message);
    post(reply, 'outputs' in reply ? reply.outputs.flat().map(({ buffer }) => buffer) : []);
  };
}
