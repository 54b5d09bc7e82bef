// Writes beside the destination and renames, so that no reader ever sees part of a file.
import { createWriteStream, rmSync, writeFileSync } from 'node:fs';
import { open, readdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Writable } from 'node:stream';
import { ioError } from '../errors.js';
import type { Destination } from './host.js';
import { descriptorAt } from './node-paths.js';

const PARTIAL_NAME = /^\.bitpress-(\d+)-[0-9a-z]+\.partial$/;
const STALE_AFTER_MS = 60_000;
const OWNER_READS_AND_WRITES = 0o600;

/** Set once an output goes there. The command then prints its own text to standard error. */
export let isStandardOutputTaken = false;

const partials = new Set<string>();

function removePartials() {
  for (const path of partials) rmSync(path, { force: true });
}

function track(partial: string) {
  if (partials.size === 0) process.on('exit', removePartials);
  partials.add(partial);
}

function untrack(partial: string) {
  partials.delete(partial);
  if (partials.size === 0) process.off('exit', removePartials);
}

function isRunning(processId: number) {
  try {
    return process.kill(processId, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Only SIGKILL or a power cut leaves these. The age spares a writer in another container. */
async function removeAbandoned(folder: string) {
  for (const name of await readdir(folder)) {
    const writer = PARTIAL_NAME.exec(name)?.[1];
    if (!writer || isRunning(Number(writer))) continue;
    const path = join(folder, name);
    if (Date.now() - (await stat(path)).mtimeMs > STALE_AFTER_MS) await rm(path);
  }
}

/** A device or a pipe, such as /dev/null, must be written to and never replaced. */
async function openInPlace(path: string): Promise<Destination> {
  const file = await open(path, 'w');
  return {
    write: (piece) => file.writeFile(piece),
    commit: () => file.close(),
    discard: () => file.close(),
  };
}

/** Opening its path again would empty a log that the shell appends to. */
function openDescriptor(descriptor: number): Destination {
  isStandardOutputTaken ||= descriptor === 1;
  const stream: Writable =
    [process.stdout, process.stderr][descriptor - 1] ??
    createWriteStream('', { fd: descriptor, autoClose: false }).on('error', () => {});
  return {
    write: (piece) =>
      new Promise((resolve, reject) =>
        stream.write(piece, (error) => (error ? reject(error) : resolve())),
      ),
    async commit() {},
    async discard() {},
  };
}

async function openBeside(path: string, mode?: number): Promise<Destination> {
  const unique = Math.random().toString(36).slice(2);
  const partial = join(dirname(path), `.bitpress-${process.pid}-${unique}.partial`);
  // Synchronous, so that no exit comes between creating the file and tracking it.
  writeFileSync(partial, '', { flag: 'wx', mode: mode && mode | OWNER_READS_AND_WRITES });
  track(partial);
  const file = await open(partial, 'r+');
  // Some file systems have no modes.
  if (mode) await file.chmod(mode).catch(() => {});
  // Tidying up is never a reason to fail.
  await removeAbandoned(dirname(path)).catch(() => {});
  return {
    write: (piece) => file.writeFile(piece),
    async commit() {
      // Otherwise a power cut could keep the rename and lose the contents.
      await file.sync();
      await file.close();
      await rename(partial, path);
      untrack(partial);
    },
    async discard() {
      await file.close();
      await rm(partial, { force: true });
      untrack(partial);
    },
  };
}

async function openDestination(path: string) {
  const descriptor = descriptorAt(path);
  if (descriptor !== undefined) return openDescriptor(descriptor);
  const existing = await stat(path).catch(() => undefined);
  if (!existing) return openBeside(path);
  // Through a symbolic link, the file that it points to is replaced.
  return existing.isFile() ? openBeside(await realpath(path), existing.mode) : openInPlace(path);
}

export async function createAtomicFile(path: string): Promise<Destination> {
  const refuse = (error: unknown) => {
    throw ioError(`write '${path}'`, error);
  };
  const file = await openDestination(path).catch(refuse);
  return {
    write: (piece) => file.write(piece).catch(refuse),
    commit: () => file.commit().catch(refuse),
    discard: file.discard,
  };
}
