import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import {
  type MessagePort as NodePort,
  parentPort,
  receiveMessageOnPort,
} from 'node:worker_threads';
import { COUNTER, type PostedFile } from '../engine/protocol.js';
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

function listen(port: MessagePort, counters: Int32Array): Inbox {
  let received: { message: Uint8Array } | undefined;
  return {
    wait() {
      for (;;) {
        // Read first, so that a message that comes after the look ends the wait at once.
        const sent = Atomics.load(counters, COUNTER.sent);
        received = receiveMessageOnPort(port as unknown as NodePort);
        if (received) return;
        Atomics.wait(counters, COUNTER.sent, sent);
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
