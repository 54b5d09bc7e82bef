import { ioError } from '../errors.js';
import type { Reader } from './reader.js';
import { serve } from './serve.js';

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** Each read of a Blob is a round trip to another process, so small ones share a window. */
const WINDOW_BYTES = 2 ** 22;

function openBlob(blob: Blob, name: string): Reader {
  let window = new Uint8Array();
  let start = 0;

  function moveWindow(offset: number) {
    try {
      const part = blob.slice(offset, offset + WINDOW_BYTES);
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
          moveWindow(blob.size <= WINDOW_BYTES ? 0 : at);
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
});
addEventListener('message', (event) => handle(event.data));
