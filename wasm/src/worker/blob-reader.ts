import { ioError } from '../errors.js';
import type { Reader } from './reader.js';

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** Each read of a Blob is a round trip to another process, so small ones share a window. */
const WINDOW_BYTES = { least: 2 ** 17, most: 2 ** 23 };

/** Each of the engine's threads may be reading its own part of a file. */
const MOST_WINDOWS = crossOriginIsolated ? navigator.hardwareConcurrency + 2 : 1;

interface BlobWindow {
  start: number;
  end: number;
  bytes: Uint8Array<ArrayBuffer>;
  unreadBytes: number;
}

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

/** A window doubles while the reads run on. Threads that share a long read take it out of order. */
function windowEnd(windows: BlobWindow[], offset: number, needed: number) {
  const reach = needed >= WINDOW_BYTES.least ? WINDOW_BYTES.most : 0;
  const near = windows.filter(({ end }) => Math.abs(offset - end) <= reach);
  const ahead = near.map(({ bytes }) => 2 * bytes.length);
  const size = Math.min(Math.max(needed, WINDOW_BYTES.least, ...ahead), WINDOW_BYTES.most);
  return Math.min(offset + size, ...windows.map(({ start }) => start).filter((at) => at > offset));
}

export function openBlob(blob: Blob, name: string): Reader {
  /** The one used last comes last. */
  const windows: BlobWindow[] = [];

  function dropWindows(first: number, count: number) {
    for (const { bytes } of windows.splice(first, count)) release(bytes.buffer);
  }

  function readWindow(start: number, needed: number): BlobWindow {
    const part = blob.slice(start, windowEnd(windows, start, needed));
    const finished = windows.findIndex(
      ({ end, unreadBytes }) => end <= start && unreadBytes <= 0 && start - end < WINDOW_BYTES.most,
    );
    if (finished >= 0) dropWindows(finished, 1);
    dropWindows(0, windows.length + 1 - MOST_WINDOWS);
    try {
      const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(part));
      if (bytes.length === 0) throw new Error('it has changed since it was chosen');
      return { start, end: start + bytes.length, bytes, unreadBytes: bytes.length };
    } catch (error) {
      throw ioError(`read '${name}'`, error);
    }
  }

  function windowAt(offset: number, needed: number): BlobWindow {
    const known = windows.findIndex(({ start, end }) => start <= offset && offset < end);
    const window =
      known < 0
        ? readWindow(blob.size <= WINDOW_BYTES.least ? 0 : offset, needed)
        : windows.splice(known, 1)[0];
    windows.push(window);
    return window;
  }

  return {
    size: blob.size,
    read(offset, into) {
      for (let done = 0; done < into.length;) {
        const [at, needed] = [offset + done, into.length - done];
        const window = windowAt(at, needed);
        const part = window.bytes.subarray(at - window.start, at - window.start + needed);
        window.unreadBytes -= part.length;
        into.set(part, done);
        done += part.length;
      }
    },
    // The engine may keep the model, and read it again in a later job.
    close: () => dropWindows(0, windows.length),
  };
}
