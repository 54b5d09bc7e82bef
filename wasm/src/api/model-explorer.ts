import { BitpressError } from '../errors.js';
import type { Validation } from '../types/validation.js';

const LARGER_IS_WORSE = [0.05, 0.1, 0.2, 0.4, 1, 10, 100];
const DECIBELS = [10, 15, 20, 25, 30, 40, 200];

/** A node takes the colour of the first threshold that its value does not exceed. */
const SCALES = {
  snrDb: { thresholds: DECIBELS, largerIsBetter: true },
  ownSnrDb: { thresholds: DECIBELS, largerIsBetter: true },
  cosineSimilarity: { thresholds: [0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 1], largerIsBetter: true },
  mse: { thresholds: LARGER_IS_WORSE, largerIsBetter: false },
  klDivergence: { thresholds: LARGER_IS_WORSE, largerIsBetter: false },
  medianDiffRatio: { thresholds: LARGER_IS_WORSE, largerIsBetter: false },
};

export type ModelExplorerMetric = keyof typeof SCALES;

/** The "node data" that Model Explorer lays over a graph, by the name of each op's output. */
export interface ModelExplorerData {
  results: Record<string, { value: number }>;
  thresholds: { value: number; bgColor: string }[];
}

export function toModelExplorer(
  validation: Validation,
  metric: ModelExplorerMetric = 'snrDb',
): ModelExplorerData {
  if (!Object.hasOwn(SCALES, metric)) {
    const known = Object.keys(SCALES).join(', ');
    throw new BitpressError('bad-argument', `The metric '${metric}' is none of ${known}`);
  }
  const { thresholds, largerIsBetter } = SCALES[metric];
  const rows = validation.tensors.map((tensor) => [tensor.name, { value: tensor[metric] }]);
  return {
    results: Object.fromEntries(rows),
    thresholds: thresholds.map((value, step) => {
      const share = step / (thresholds.length - 1);
      const green = Math.round(255 * (largerIsBetter ? share : 1 - share));
      return { value, bgColor: `rgb(200, ${green}, 0)` };
    }),
  };
}
