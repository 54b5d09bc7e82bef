// An accuracy measured against the wrong labels would hide any loss, so they are tried first.
import type { PostedData } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { PostedFile } from '../engine/protocol.js';
import { BitpressError } from '../errors.js';

/** A model that is mostly right shows it on the first few. */
const ROUNDS = [8, 64];

/** Why the labels cannot be the model's, if the float model is no better than chance on them. */
export async function faultOfLabels(
  engine: Engine,
  model: PostedFile,
  data: PostedData,
  classes: number,
) {
  const chance = 1 / classes;
  const useful = (1 + chance) / 2;
  let [right, count] = [0, 0];
  for (const most of ROUNDS) {
    const hits = await engine.run('classify', model, data, most).catch((error) => {
      // A model that our interpreter cannot run gets no accuracy either.
      if (error instanceof BitpressError && error.kind === 'unsupported') return [];
      throw error;
    });
    [right, count] = [hits.filter(Boolean).length, hits.length];
    if (right >= useful * count || count < most) break;
  }
  const deviations = (rate: number) =>
    (right - count * rate) / Math.sqrt(count * rate * (1 - rate));
  if (!(deviations(chance) < 2 && deviations(useful) < -3)) return undefined;
  return (
    `The float model gets ${right} of ${count} labels right, which is chance for ${classes} classes. ` +
    'Check their order (--classes), their numbering (--first-label) and how the samples are scaled'
  );
}
