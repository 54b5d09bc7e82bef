import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { ioError } from '../errors.js';
import { bytesReader, type Reader } from './reader.js';
import { serve } from './serve.js';

function openPath(path: string, name: string): Reader {
  const attempt = <T>(action: () => T) => {
    try {
      return action();
    } catch (error) {
      throw ioError(`read '${name}'`, error);
    }
  };
  const descriptor = attempt(() => openSync(path, 'r'));
  const status = fstatSync(descriptor);
  if (!status.isFile()) {
    // A pipe has no ranges to read.
    try {
      return bytesReader(attempt(() => readFileSync(descriptor)));
    } finally {
      closeSync(descriptor);
    }
  }
  return {
    size: status.size,
    read: (offset, into) =>
      attempt(() => {
        for (let done = 0; done < into.length;) {
          const count = readSync(descriptor, into, done, into.length - done, offset + done);
          if (count === 0) throw new Error('it became shorter while it was being read');
          done += count;
        }
      }),
    close: () => closeSync(descriptor),
  };
}

parentPort?.on(
  'message',
  serve({
    post: (message, transfer) => parentPort?.postMessage(message, transfer),
    open: (file) => openPath((file as { path: string }).path, file.name),
  }),
);
