import { closeSync, createReadStream, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Worker } from 'node:worker_threads';
import { isDataName } from '../data/forms.js';
import { BitpressError, ioError } from '../errors.js';
import { createAtomicFile } from './atomic-file.js';
import type { Host, Thread } from './host.js';
import { descriptorAt, fileIdentity, filesBelow, isFolder } from './node-paths.js';

function holdsSample(folder: string, target: string) {
  try {
    return filesBelow(folder).files.some(
      (file) => isDataName(file) && fileIdentity(file) === target,
    );
  } catch (error) {
    throw ioError(`read '${folder}'`, error);
  }
}

function startWorker<To, From>(
  script: string,
  onMessage: (message: From) => void,
  onCrash: (error: Error) => void,
): Thread<To> {
  // The caller's flags, such as --input-type, are not meant for the worker.
  const worker = new Worker(new URL(script, import.meta.url), { execArgv: [] });
  worker.on('message', onMessage).on('error', onCrash);
  return {
    post: (message, transfer) => worker.postMessage(message, transfer),
    setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}

export const host: Host = {
  cores: availableParallelism(),
  canShareMemory: true,

  async compile(build) {
    return WebAssembly.compile(await readFile(new URL(`engine-${build}.wasm`, import.meta.url)));
  },

  startThread: (...listeners) => startWorker('node-worker.js', ...listeners),
  startPoolThread: (onCrash) => startWorker('node-pool-thread.js', () => {}, onCrash),
  startLiteRt: (...listeners) => startWorker('node-litert-worker.js', ...listeners),

  findLiteRt() {
    try {
      return join(createRequire(import.meta.url).resolve('@litertjs/core/package.json'), '../wasm');
    } catch {
      return undefined;
    }
  },

  // Node cannot read a Blob synchronously, as the engine must.
  async postBlob(blob, name) {
    return { name, bytes: new Uint8Array(await blob.arrayBuffer()) };
  },

  postPath: (path) => ({ name: path.replaceAll(sep, '/'), path: resolve(path) }),

  async listPath(path) {
    try {
      const { files, brokenLinks } = filesBelow(path);
      return { files: files.map(host.postPath), brokenLinks };
    } catch (error) {
      throw ioError(`read '${path}'`, error);
    }
  },

  holdPath(path) {
    try {
      const descriptor = fileIdentity(path) ? openSync(path, 'r') : undefined;
      return descriptor ? { descriptor, release: () => closeSync(descriptor) } : undefined;
    } catch {
      // The worker that opens it says why it cannot.
      return undefined;
    }
  },

  async readPath(path, mostBytes) {
    try {
      return await buffer(createReadStream(path, { end: mostBytes }));
    } catch (error) {
      throw ioError(`read '${path}'`, error);
    }
  },

  createPath: createAtomicFile,

  checkDistinct(output, inputs) {
    if (typeof output !== 'string') return;
    const target = fileIdentity(descriptorAt(output) === 1 ? '/dev/stdout' : output);
    for (const input of inputs) {
      if (!target || typeof input !== 'string') continue;
      const isSample = isFolder(input) && holdsSample(input, target);
      if (!isSample && fileIdentity(input) !== target) continue;
      const role = isSample ? `among the samples in '${input}'` : 'also an input';
      throw new BitpressError(
        'bad-argument',
        `The output '${output}' is ${role}. Choose another path.`,
      );
    }
  },
};
