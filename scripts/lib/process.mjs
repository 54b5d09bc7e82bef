import { spawn, spawnSync } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** A failure that one line explains; no stack trace is printed for it. */
export class TaskError extends Error {}

/**
 * Runs a program to its end, in the project's root unless `options` says otherwise.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(program, args, options = {}) {
  checkEnd(program, args, spawnSync(program, args, { cwd: root, stdio: 'inherit', ...options }));
}

/**
 * Runs a program while `work` is done, and ends when both have. Fails if either does.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 * @param {() => void} work
 */
export async function runDuring(program, args, env, work) {
  const child = spawn(program, args, { cwd: root, stdio: 'inherit', env });
  /** @type {Promise<End>} */
  const end = new Promise((resolve) => {
    child.on('error', (error) => resolve({ error, status: null, signal: null }));
    child.on('exit', (status, signal) => resolve({ status, signal }));
  });
  try {
    work();
  } finally {
    await end;
  }
  checkEnd(program, args, await end);
}

/** @typedef {{ error?: Error, status: number | null, signal: string | null }} End */

/**
 * @param {string} program
 * @param {string[]} args
 * @param {End} result
 */
function checkEnd(program, args, result) {
  if (result.error) throw new TaskError(`Could not start ${program}: ${result.error.message}`);
  if (result.status !== 0) {
    throw new TaskError(`${program} ${args[0] ?? ''} failed (${result.signal ?? result.status})`);
  }
}

/**
 * Runs a command that one of our npm dependencies provides.
 * @param {string} name
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function runPackage(name, args, options) {
  run(join(root, 'node_modules', '.bin', name), args, options);
}

/**
 * @param {string[]} names in order of preference
 * @returns {string | undefined} the full path of the first one on PATH
 */
export function findProgram(names) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

/** @param {string} path */
function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
