import crc32 from 'crc-32';
import type { Reader } from '../worker/reader.js';
import { badData, readRange } from './source.js';

const SKIPPED_STEP_BYTES = 2 ** 20;

/**
 * Wraps the readers of one file, and refuses the file once they have reached its end with a wrong
 * CRC-32. They share their progress, so that each byte is summed once however often it is opened.
 */
export function checksumGuard(expected: number, name: string): (reader: Reader) => Reader {
  let sum = 0;
  let summedBytes = 0;

  function add(bytes: Uint8Array) {
    sum = crc32.buf(bytes, sum);
    summedBytes += bytes.length;
  }

  return (reader) => ({
    ...reader,
    read(offset, into) {
      while (summedBytes < offset) {
        const step = Math.min(SKIPPED_STEP_BYTES, offset - summedBytes);
        add(readRange(reader, summedBytes, step, name));
      }
      reader.read(offset, into);
      add(into.subarray(summedBytes - offset));
      if (summedBytes === reader.size && sum >>> 0 !== expected) {
        badData(`'${name}' is damaged: its checksum is wrong. Copy or save the file again.`);
      }
    },
  });
}
