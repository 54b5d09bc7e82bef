import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { LIMITS } from '../data/limits.js';
import { ioError } from '../errors.js';
import type { Pixels, Reader } from './reader.js';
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
    close: () => closeSync(descriptor),
  };
}

async function decodeImage(bytes: Uint8Array): Promise<Pixels> {
  const { default: sharp } = await import('sharp').catch((error) => {
    throw ioError("load the image decoder, 'sharp'", error);
  });
  const options = {
    ignoreIcc: true,
    failOn: 'error',
    limitInputPixels: LIMITS.imagePixels,
  } as const;
  const { data, info } = await sharp(bytes, options)
    .autoOrient()
    .toColourspace('srgb')
    .ensureAlpha()
    .raw()
    .toBuffer({ resolveWithObject: true });
  return { width: info.width, height: info.height, rgba: data };
}

parentPort?.on(
  'message',
  serve({
    post: (message, transfer) => parentPort?.postMessage(message, transfer),
    open: (file) => openPath((file as { path: string }).path, file.name),
    decodeImage,
  }),
);
