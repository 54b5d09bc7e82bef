import { callEngine } from '../engine/job.js';
import type { FileInput } from '../types/common.js';
import type {
  Inspection,
  InspectOptions,
  InspectTensorOptions,
  TensorDetail,
} from '../types/inspection.js';
import type { TensorKey } from '../types/model-description.js';

/** The structure of a .tflite file, or of one model in a .litertlm file. Reads no weights. */
export async function inspect(model: FileInput, options: InspectOptions = {}): Promise<Inspection> {
  return (await callEngine('inspect', { files: { model }, options }, options)).result;
}

/** One tensor, by index or name: its scales and, for a constant, its values and their statistics. */
export async function inspectTensor(
  model: FileInput,
  tensor: TensorKey,
  options: InspectTensorOptions = {},
): Promise<TensorDetail> {
  const key = typeof tensor === 'string' ? { name: tensor } : { tensor };
  const request = { files: { model }, options: { ...options, ...key } };
  const { result, arrays } = await callEngine('inspectTensor', request, options);
  const [scales, zeroPoints, stored, real, min, max] = arrays.map(({ data }) => data);
  return {
    ...result,
    scales,
    zeroPoints,
    ...(stored && { stored }),
    ...(real && { real }),
    ...(result.channels && { channels: { ...result.channels, min, max } }),
  } as TensorDetail;
}
