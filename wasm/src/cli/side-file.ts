import { resolve } from 'node:path';
import { host } from '#host';
import { writeTo } from '../engine/files.js';
import { descriptorAt } from '../engine/node-paths.js';
import { BitpressError } from '../errors.js';

/**
 * Runs a job and writes some of its result as JSON to `path`, if one is given. The file is opened
 * first, so that a bad path stops the command before the job has written anything.
 */
export async function withJsonFile<Result>(
  path: string | undefined,
  otherFiles: unknown[],
  job: () => Promise<Result>,
  contents: (result: Result) => unknown,
): Promise<Result> {
  if (path === undefined) return job();
  host.checkDistinct(path, otherFiles);
  const placeOf = (file: string) => descriptorAt(file) ?? resolve(file);
  if (otherFiles.some((other) => typeof other === 'string' && placeOf(other) === placeOf(path))) {
    throw new BitpressError('bad-argument', `'${path}' is given for two files`);
  }
  return writeTo(path, async ({ write }) => {
    const result = await job();
    await write(new TextEncoder().encode(`${JSON.stringify(contents(result), null, 2)}\n`));
    return result;
  });
}
