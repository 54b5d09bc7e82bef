import { statSync } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { Worker } from 'node:worker_threads';
import { BitpressError, ioError } from '../errors.js';
import { createAtomicFile } from './atomic-file.js';
import type { Host, Thread } from './host.js';

function identity(path: unknown): string | undefined {
  if (typeof path !== 'string') return undefined;
  try {
    const status = statSync(path, { bigint: true });
    return status.isFile() ? `${status.dev}:${status.ino}` : undefined;
  } catch {
    return undefined;
  }
}

async function filesBelow(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true });
  const visible = entries.filter(({ name }) => !name.startsWith('.') && name !== '__MACOSX');
  const lists = visible.map((entry) =>
    entry.isFile() ? [join(path, entry.name)] : filesBelow(join(path, entry.name)),
  );
  return (await Promise.all(lists)).flat();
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
    post: (message) => worker.postMessage(message),
    setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}

export const host: Host = {
  cores: availableParallelism(),

  async compile(build) {
    return WebAssembly.compile(await readFile(new URL(`engine-${build}.wasm`, import.meta.url)));
  },

  startThread: (...listeners) => startWorker('node-worker.js', ...listeners),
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
      return (await filesBelow(path)).map(host.postPath);
    } catch (error) {
      throw ioError(`read '${path}'`, error);
    }
  },

  async readPath(path) {
    try {
      return await readFile(path);
    } catch (error) {
      throw ioError(`read '${path}'`, error);
    }
  },

  createPath: createAtomicFile,

  checkDistinct(output, inputs) {
    const target = identity(output);
    if (target && inputs.some((input) => identity(input) === target)) {
      throw new BitpressError(
        'bad-argument',
        `The output '${output}' is also an input. Choose another path.`,
      );
    }
  },
};
