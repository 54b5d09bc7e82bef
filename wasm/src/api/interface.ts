import { callEngineForFile } from '../engine/job.js';
import { checkOptions } from '../options/option.js';
import { CHANGE_INTERFACE } from '../options/schema.js';
import type { FileInput, OutputBytes } from '../types/common.js';
import type { InterfaceOptions, InterfaceReport } from '../types/interface.js';

/** Changes the types of a model's inputs and outputs, and nothing that it computes. */
export async function changeInterface<Options extends InterfaceOptions>(
  model: FileInput,
  options: Options,
): Promise<InterfaceReport & { model: OutputBytes<Options> }> {
  checkOptions(CHANGE_INTERFACE, options);
  const request = { files: { model }, options };
  const reply = await callEngineForFile('changeInterface', request, options);
  return { model: reply.bytes, ...reply.result };
}
