import { readSync } from 'node:fs';

/** Fills `into`. A descriptor belongs to the process, so every thread can read it. */
export function readDescriptor(descriptor: number, offset: number, into: Uint8Array) {
  for (let done = 0; done < into.length;) {
    const count = readSync(descriptor, into, done, into.length - done, offset + done);
    if (count === 0) throw new Error('it became shorter while it was being read');
    done += count;
  }
}
