import { callEngineForFile } from '../engine/job.js';
import type { FileInput, OutputBytes } from '../types/common.js';
import type { InterfaceOptions, InterfaceReport } from '../types/interface.js';

/** Changes the types of a model's inputs and outputs, and nothing that it computes. */
export async function changeInterface<Options extends InterfaceOptions>(
  model: FileInput,
  options: Options,
): Promise<InterfaceReport & { model: OutputBytes<Options> }> {
  const request = { files: { model }, options };
  const reply = await callEngineForFile<InterfaceReport, Options>(
    'changeInterface',
    request,
    options,
  );
  return { model: reply.bytes, ...reply.result };
}
