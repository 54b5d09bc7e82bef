import { callEngineForFile } from '../engine/job.js';
import { firmwareFiles } from '../micro/firmware-files.js';
import type { FileInput, JobOptions } from '../types/common.js';
import type { Firmware, FirmwareOptions } from '../types/firmware.js';

/**
 * C and C++ source that puts a model into TFLite Micro firmware. Refuses a model that the runtime
 * cannot run, unless `force` is set.
 */
export async function exportFirmware(
  model: FileInput,
  options: FirmwareOptions = {},
): Promise<Firmware> {
  const { name = 'model', strip, force, onProgress, signal } = options;
  const { result, bytes } = await callEngineForFile<Omit<Firmware, 'files' | 'model'>, JobOptions>(
    'prepareFirmware',
    { files: { model }, options: { strip, force } },
    { onProgress, signal },
  );
  const contents = { ...result, model: bytes };
  return { files: firmwareFiles(name, contents), ...contents };
}
