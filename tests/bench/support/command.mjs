// Measuring the command as a whole process.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { judge } from '../../support/judge.mjs';

export const testsFolder = fileURLToPath(new URL('../..', import.meta.url));
export const command = [process.execPath, join(testsFolder, '../wasm/dist/cli.js')];

/** `{ seconds, cpuSeconds, threadSeconds, megabytes }` of one whole run of the command. */
export const measureCommand = (...args) =>
  judge('processes.measure', { command: [...command, ...args.map(String)] });

export async function inScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'bitpress-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
