import { closeSync, fstatSync, openSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import type { PostedFile } from '../engine/protocol.js';
import { ioError } from '../errors.js';
import { readDescriptor } from './node-descriptor.js';
import { decodeImage } from './node-images.js';
import type { Reader } from './reader.js';
import { serve } from './serve.js';

function openPath(file: Extract<PostedFile, { path: string }>): Reader {
  const { path, name, range, descriptor: held } = file;
  const attempt = <T>(action: () => T) => {
    try {
      return action();
    } catch (error) {
      throw ioError(`read '${name}'`, error);
    }
  };
  const descriptor = held ?? attempt(() => openSync(path, 'r'));
  const status = fstatSync(descriptor);
  if (!status.isFile()) {
    closeSync(descriptor);
    throw ioError(`read '${name}'`, status.isDirectory() ? 'it is a folder' : 'it is not a file');
  }
  const { offset: start, size } = range ?? { offset: 0, size: status.size };
  return {
    size,
    descriptor,
    start,
    read: (offset, into) => attempt(() => readDescriptor(descriptor, start + offset, into)),
    close: held === undefined ? () => closeSync(descriptor) : undefined,
  };
}

parentPort?.on(
  'message',
  serve({
    post: (message, transfer) => parentPort?.postMessage(message, transfer),
    open: (file) => openPath(file as Parameters<typeof openPath>[0]),
    decodeImage,
    readDescriptor,
  }),
);
