import { modelsIn } from '../bundle/members.js';
import { postFile } from '../engine/files.js';
import { withEngine } from '../engine/job.js';
import type { FileInput, JobOptions } from '../types/common.js';

/** The models in a MediaPipe .task bundle, by their paths. Undefined for any other file. */
export async function modelsInBundle(
  file: FileInput,
  options: JobOptions = {},
): Promise<{ name: string; contents: Uint8Array }[] | undefined> {
  const posted = await postFile(file, 'model');
  const members = await withEngine(options, (engine) => engine.run('readBundle', posted));
  return members && [...modelsIn(members)].map(([name, { bytes }]) => ({ name, contents: bytes }));
}
