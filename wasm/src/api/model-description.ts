import { attachBytes, detachBytes } from '../description/attachments.js';
import { callEngine, callEngineForFile } from '../engine/job.js';
import type { FileInput, JobOptions, OutputBytes } from '../types/common.js';
import type { BuildOptions, ModelDescription } from '../types/model-description.js';

/** Makes a .tflite file from a description. */
export async function buildModel<Options extends BuildOptions = BuildOptions>(
  model: ModelDescription,
  options = {} as Options,
): Promise<OutputBytes<Options>> {
  const { description, arrays } = detachBytes(model);
  const request = { options: { ...options, description }, arrays };
  return (await callEngineForFile('buildModel', request, options)).bytes;
}

/** The inverse of `buildModel`: all that a .tflite file holds, weights included, as plain JSON. */
export async function describeModel(
  model: FileInput,
  options?: JobOptions,
): Promise<ModelDescription> {
  const { result, arrays } = await callEngine('describeModel', { files: { model } }, options);
  return attachBytes(result, arrays);
}
