import { assignSamples } from '../bundle/assign-samples.js';
import { modelsIn } from '../bundle/members.js';
import { postFile } from '../engine/files.js';
import { withEngine } from '../engine/job.js';
import type { FileInput } from '../types/common.js';
import type { DataInput, DescribeDataOptions } from '../types/data.js';

export interface BundledModel {
  /** Its path in the bundle. */
  name: string;
  contents: Uint8Array;
  /** `quantize` would give it the samples in `data`. */
  takesSamples: boolean;
}

/** The models in a MediaPipe .task bundle. Undefined for any other file. */
export async function modelsInBundle(
  file: FileInput,
  { data, ...options }: DescribeDataOptions & { data?: DataInput } = {},
): Promise<BundledModel[] | undefined> {
  const posted = await postFile(file, 'model');
  const members = await withEngine(options, (engine) => engine.run('readBundle', posted));
  if (!members) return undefined;
  const models = modelsIn(members);
  const assigned = await assignSamples(models, data, options);
  return [...models].map(([name, { bytes }]) => ({
    name,
    contents: bytes,
    takesSamples: assigned.has(name),
  }));
}
