import { callEngineForFile } from '../engine/job.js';
import { checkNames, JOB_NAMES } from '../jobs/check-options.js';
import type { FileInput, OutputBytes } from '../types/common.js';
import type { InterfaceOptions, InterfaceReport } from '../types/interface.js';

/** Changes the types of a model's inputs and outputs, and nothing that it computes. */
export async function changeInterface<Options extends InterfaceOptions>(
  model: FileInput,
  options: Options,
): Promise<InterfaceReport & { model: OutputBytes<Options> }> {
  checkNames<InterfaceOptions>(options, {
    ...JOB_NAMES,
    ...{ output: 0, io: 0, inputType: 0, outputType: 0, parameters: 0 },
  });
  const request = { files: { model }, options };
  const reply = await callEngineForFile<InterfaceReport, Options>(
    'changeInterface',
    request,
    options,
  );
  return { model: reply.bytes, ...reply.result };
}
