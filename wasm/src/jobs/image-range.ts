// Finds how pixels are scaled from the float model's accuracy on labelled samples.
import { IMAGE_RANGES, rangeNeededText } from '../data/image-settings.js';
import type { PostedData } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { PostedFile } from '../engine/protocol.js';
import { BitpressError } from '../errors.js';
import type { Warning } from '../types/common.js';
import type { DataSummary, ImageRange } from '../types/data.js';

/** Most choices are settled by the first round. */
const ROUNDS = [32, 256];

/** In standard deviations of a sign test: one lead in 160 is that large by chance. */
const CLEAR_LEAD = 2.5;

/** A model that is mostly wrong under its best choice needs one that is not among them. */
const LEAST_ACCURACY = 0.5;

const countOf = (hits: boolean[]) => hits.filter(Boolean).length;

function beats(hits: boolean[], rival: boolean[]): boolean {
  const wins = countOf(hits.map((isRight, at) => isRight && !rival[at]));
  const losses = countOf(hits.map((isRight, at) => !isRight && rival[at]));
  return wins > losses && wins - losses >= CLEAR_LEAD * Math.sqrt(wins + losses);
}

export const withImageRange = (data: PostedData, range: ImageRange): PostedData => ({
  ...data,
  options: { ...data.options, image: { ...data.options.image, range } },
});

/** Refuses the data unless one range wins clearly. */
export async function rangeFromLabels(
  engine: Engine,
  model: PostedFile,
  data: PostedData,
  { inputs, labelled }: DataSummary,
): Promise<{ range: ImageRange; warning: Warning }> {
  const unknown = inputs.filter(({ image }) => image?.rangeSource === 'unknown');
  const isGray = unknown.some(({ image }) => image?.color === 'gray');
  const ranges = IMAGE_RANGES.filter((range) => range !== 'imagenet' || !isGray);
  let figures = '';
  for (const most of ROUNDS.filter((_, round) => labelled > (ROUNDS[round - 1] ?? 0))) {
    const trials = [];
    for (const range of ranges) {
      const hits = await engine.run('classify', model, withImageRange(data, range), most);
      trials.push({ range, hits });
    }
    const [best, ...rest] = trials.sort((a, b) => countOf(b.hits) - countOf(a.hits));
    if (best.hits.length === 0) break;
    const scores = trials.map(({ range, hits }) => `${countOf(hits)} with ${range}`).join(', ');
    figures = `Of ${best.hits.length} labelled samples, the float model gets right ${scores}.`;
    const isAccurate = countOf(best.hits) >= LEAST_ACCURACY * best.hits.length;
    if (isAccurate && rest.every(({ hits }) => beats(best.hits, hits))) {
      const message = `Pixels were scaled to ${best.range}, as the labels show. ${figures}`;
      return { range: best.range, warning: { code: 'image-range-from-labels', message } };
    }
  }
  const aboutLabels = figures && ` The labels do not settle it. ${figures}`;
  throw new BitpressError('bad-data', rangeNeededText(unknown[0].name) + aboutLabels);
}
