import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import {
  type MessagePort as NodePort,
  parentPort,
  receiveMessageOnPort,
} from 'node:worker_threads';
import type { PostedFile } from '../engine/protocol.js';
import { ioError } from '../errors.js';
import { decodeImage } from './node-images.js';
import type { Inbox } from './peers.js';
import type { Reader } from './reader.js';
import { serve } from './serve.js';

function openPath({ path, name, descriptor: held }: Extract<PostedFile, { path: string }>): Reader {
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
    close: held === undefined ? () => closeSync(descriptor) : undefined,
  };
}

/** How long to sleep between two looks at a port: short at first, as most waits are. */
const SLEEP_MS = { least: 0.05, most: 2 };
const neverNotified = new Int32Array(new SharedArrayBuffer(4));

function listen(port: MessagePort): Inbox {
  let received: { message: Uint8Array } | undefined;
  return {
    wait() {
      let ms = SLEEP_MS.least;
      while (!(received = receiveMessageOnPort(port as unknown as NodePort))) {
        Atomics.wait(neverNotified, 0, 0, ms);
        ms = Math.min(1.2 * ms, SLEEP_MS.most);
      }
    },
    take: () => received?.message ?? new Uint8Array(),
  };
}

parentPort?.on(
  'message',
  serve({
    post: (message, transfer) => parentPort?.postMessage(message, transfer),
    open: (file) => openPath(file as Parameters<typeof openPath>[0]),
    decodeImage,
    listen,
  }),
);
