import { assignSamples } from '../bundle/assign-samples.js';
import { type Member, modelsIn, openBundle } from '../bundle/bundle.js';
import { fileContents } from '../engine/contents.js';
import { type Engine, withEngine } from '../engine/job.js';
import { deliver } from '../engine/reply-file.js';
import type { FileInput, FilePart } from '../types/common.js';
import type { DataInput, DescribeDataOptions } from '../types/data.js';

export interface BundledModel<Contents = Uint8Array> {
  /** Its path in the bundle. */
  name: string;
  /** A Blob if the bundle was given as one, which a browser reads only as needed. */
  contents: Contents;
  /** The same model for the other functions. A decoder brings the bundle's tokenizer along. */
  file: FilePart;
  /** `quantize` would give it the samples in `data`. */
  takesSamples: boolean;
}

async function contentsOf(engine: Engine, { file, size }: Member, asBlob: boolean) {
  if ('blob' in file) return file.blob;
  const bytes = await deliver(fileContents(engine, file, size), {});
  return asBlob ? new Blob([bytes]) : bytes;
}

/** The models in a MediaPipe .task bundle. Undefined for any other file. */
export async function modelsInBundle<File extends FileInput>(
  file: File,
  { data, ...options }: DescribeDataOptions & { data?: DataInput } = {},
) {
  type Found = BundledModel<File extends Blob ? Blob : Uint8Array>;
  const read = await withEngine(options, async (engine) => {
    const bundle = await openBundle(engine, file);
    if (!bundle) return undefined;
    const models = modelsIn(bundle);
    const contents = [];
    for (const member of models.values())
      contents.push(await contentsOf(engine, member, file instanceof Blob));
    return { models, contents };
  });
  if (!read) return undefined;
  const assigned = await assignSamples(read.models, data, options);
  return [...read.models].map(([name, member], index): Found => ({
    name,
    contents: read.contents[index] as Found['contents'],
    file: { posted: member.file },
    takesSamples: assigned.has(name),
  }));
}
