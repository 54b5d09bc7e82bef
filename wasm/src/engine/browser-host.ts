import { BitpressError, ioError } from '../errors.js';
import type { Host, Thread } from './host.js';

const blobKeys = new WeakMap<Blob, number>();
let nextBlobKey = 0;

function refusePath(path: string): never {
  throw new BitpressError(
    'bad-argument',
    `'${path}' is a path, which works only in Node. Pass a File, a Blob or a Uint8Array.`,
  );
}

function threadOf<To, From>(
  worker: Worker,
  onMessage: (message: From) => void,
  onCrash: (error: Error) => void,
): Thread<To> {
  worker.onmessage = (event) => onMessage(event.data);
  worker.onerror = (event) => onCrash(new Error(event.message ?? 'its script did not load'));
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    setBusy() {},
    terminate: () => worker.terminate(),
  };
}

export const host: Host = {
  cores: navigator.hardwareConcurrency,
  canShareMemory: globalThis.crossOriginIsolated,

  async compile(build) {
    // Spelled out, since bundlers find assets by this exact form.
    const url =
      build === 'relaxed'
        ? new URL('./engine-relaxed.wasm', import.meta.url)
        : new URL('./engine-simd.wasm', import.meta.url);
    try {
      const response = await fetch(url);
      if (!response.ok) throw new Error(`HTTP status ${response.status}`);
      // Not compileStreaming, which needs the server to know the file's MIME type.
      return await WebAssembly.compile(await response.arrayBuffer());
    } catch (error) {
      throw ioError(`load the engine from ${url.href}`, error);
    }
  },

  startThread: (...listeners) =>
    threadOf(
      new Worker(new URL('./browser-worker.js', import.meta.url), { type: 'module' }),
      ...listeners,
    ),
  startPoolThread: (onCrash) =>
    threadOf(
      new Worker(new URL('./browser-pool-thread.js', import.meta.url), { type: 'module' }),
      () => {},
      onCrash,
    ),
  startLiteRt: (...listeners) =>
    threadOf(new Worker(new URL('./browser-litert-worker.js', import.meta.url)), ...listeners),
  findLiteRt: () => undefined,

  async postBlob(blob, name) {
    const key = blobKeys.get(blob) ?? nextBlobKey++;
    blobKeys.set(blob, key);
    return { name, blob, key };
  },

  postPath: refusePath,
  listPath: refusePath,
  holdPath: refusePath,
  readPath: refusePath,
  createPath: refusePath,
  checkDistinct() {},
};
