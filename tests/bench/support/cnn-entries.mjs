// The corpus models that the speed targets name.
import { readFileSync } from 'node:fs';
import { quantize } from 'bitpress';
import { exportEntry } from '../../support/corpus.mjs';

export const CNN_NAMES = ['resnet8', 'vww', 'face_short', 'face_full', 'hand_full', 'pose_full'];

/** An entry's paths, and `float32`: its model with all weights folded to float32. */
export async function loadEntry(name) {
  const entry = await exportEntry(name);
  const float32 = await quantize(entry.model, { recipe: 'float32' }).then(
    ({ model }) => model,
    (error) => (error.kind === 'unchanged' ? readFileSync(entry.model) : Promise.reject(error)),
  );
  return { ...entry, float32 };
}
