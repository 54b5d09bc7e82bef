import { ioError } from '../errors.js';
import { decodeImage } from './browser-images.js';
import type { Reader } from './reader.js';
import { serve } from './serve.js';

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** Each read of a Blob is a round trip to another process, so small ones share a window. */
const WINDOW_BYTES = { least: 2 ** 17, most: 2 ** 23 };

/**
 * Frees a buffer at once, by sending it into a channel that then closes. Chromium's collector lets
 * gigabytes of them pile up during one long call. Neither `ArrayBuffer.transfer` nor a port that is
 * already closed releases one that was read from a Blob.
 */
function release(buffer: ArrayBuffer) {
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(null, [buffer]);
  port1.close();
  port2.close();
}

function openBlob(blob: Blob, name: string): Reader {
  let window = new Uint8Array();
  let start = 0;

  function moveWindow(offset: number, needed: number) {
    // It grows while the reads run on.
    const ahead = offset === start + window.length ? 2 * window.length : 0;
    const size = Math.min(Math.max(needed, ahead, WINDOW_BYTES.least), WINDOW_BYTES.most);
    try {
      const part = blob.slice(offset, offset + size);
      if (window.length > 0) release(window.buffer);
      window = new Uint8Array(new FileReaderSync().readAsArrayBuffer(part));
      start = offset;
      if (window.length === 0) throw new Error('it has changed since it was chosen');
    } catch (error) {
      throw ioError(`read '${name}'`, error);
    }
  }

  return {
    size: blob.size,
    read(offset, into) {
      for (let done = 0; done < into.length;) {
        const at = offset + done;
        if (at < start || at >= start + window.length) {
          moveWindow(blob.size <= WINDOW_BYTES.least ? 0 : at, into.length - done);
        }
        const part = window.subarray(at - start, at - start + into.length - done);
        into.set(part, done);
        done += part.length;
      }
    },
  };
}

const handle = serve({
  post: (message, transfer) => postMessage(message, { transfer }),
  open: (file) => openBlob((file as { blob: Blob }).blob, file.name),
  decodeImage,
});
addEventListener('message', (event) => handle(event.data));
