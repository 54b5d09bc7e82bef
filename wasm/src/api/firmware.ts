import { callEngineForFile } from '../engine/job.js';
import { firmwareFiles } from '../micro/firmware-files.js';
import { checkOptions, plainOptions } from '../options/option.js';
import { EXPORT_FIRMWARE } from '../options/schema.js';
import type { FileInput } from '../types/common.js';
import type { Firmware, FirmwareOptions } from '../types/firmware.js';

/**
 * C and C++ source that puts a model into TFLite Micro firmware. Refuses a model that the runtime
 * cannot run, unless `force` is set.
 */
export async function exportFirmware(
  model: FileInput,
  options: FirmwareOptions = {},
): Promise<Firmware> {
  checkOptions(EXPORT_FIRMWARE, options);
  const { name = 'model', onProgress, signal } = options;
  const { result, bytes } = await callEngineForFile(
    'prepareFirmware',
    { files: { model }, options: plainOptions(EXPORT_FIRMWARE, options) },
    { onProgress, signal },
  );
  const contents = { ...result, model: bytes };
  return { files: firmwareFiles(name, contents), ...contents };
}
