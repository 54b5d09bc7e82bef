// The corpus and zoo models that the speed targets name.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { quantize } from 'bitpress';
import { entryNames, exportEntry } from '../../support/corpus.mjs';

export const CNN_NAMES = ['resnet8', 'vww', 'face_short', 'face_full', 'hand_full', 'pose_full'];

/** The names, or none where there is no zoo. */
export function zooNames(names) {
  if (process.env.BITPRESS_ZOO) return names;
  console.log(`Set BITPRESS_ZOO to the folder of ${names.join(', ')} to measure them.`);
  return [];
}

function zooEntry(name) {
  if (!process.env.BITPRESS_ZOO) throw new Error('Set BITPRESS_ZOO to the folder of its models.');
  const folder = join(process.env.BITPRESS_ZOO, name);
  const model = join(folder, 'model.tflite');
  return { model, calibration: join(folder, 'calibration.npz'), float32: readFileSync(model) };
}

/** An entry's paths, and `float32`: its model with all weights folded to float32. */
export async function loadEntry(name) {
  if (!entryNames.includes(name)) return zooEntry(name);
  const entry = await exportEntry(name);
  const float32 = await quantize(entry.model, { recipe: 'float32' }).then(
    ({ model }) => model,
    (error) => (error.kind === 'unchanged' ? readFileSync(entry.model) : Promise.reject(error)),
  );
  return { ...entry, float32 };
}
