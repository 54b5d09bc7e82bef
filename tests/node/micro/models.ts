import { quantize } from 'bitpress';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import { Graph } from '../../support/models.js';

export const INPUT_SHAPE = [1, 8, 8, 16];

export function samplesOf(count: number, seed: number) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => [randomArray(INPUT_SHAPE, random, 0, 1)]);
}

/** Convolution, depthwise and fully connected layers, each large enough to gain from tables. */
export function floatNet() {
  const g = new Graph(1);
  const window = { padding: 'VALID', stride_w: 1, stride_h: 1 };
  const input = g.input(INPUT_SHAPE);
  const convolved = g.op(
    'CONV_2D',
    [input, g.random([24, 2, 2, 16]), g.random([24])],
    [1, 7, 7, 24],
    {
      ...window,
      fused_activation_function: 'RELU',
    },
  );
  const pooled = g.op(
    'DEPTHWISE_CONV_2D',
    [convolved, g.random([1, 7, 7, 24]), g.random([24])],
    [1, 1, 1, 24],
    {
      ...window,
      depth_multiplier: 1,
    },
  );
  const wide = g.op('FULLY_CONNECTED', [pooled, g.random([96, 24]), g.random([96])], [1, 96]);
  g.output(g.op('FULLY_CONNECTED', [wide, g.random([16, 96]), g.random([16])], [1, 16]));
  return g.build();
}

export async function integerNet(recipe = 'static_wi8_ai8') {
  // Random weights in int4 fail the verdict, and these tests ask only what runs.
  const options = { recipe, calibration: samplesOf(16, 1), allowDegraded: recipe.includes('wi4') };
  return (await quantize(await floatNet(), { ...options, target: 'micro' })).model;
}

/** One FULLY_CONNECTED, read `readers` times, whose float weights take `levels` values. */
export function fewValuedNet(levels: number, readers = 1) {
  const g = new Graph(2);
  const random = seededRandom(levels);
  const values = Array.from(
    { length: 64 * 64 },
    () => (Math.floor(random() * levels) - levels / 2) / levels / 4,
  );
  const weights = g.constant([64, 64], values, { name: 'weights' });
  let flow = g.input([1, 64]);
  for (let reader = 0; reader < readers; reader++)
    flow = g.op('FULLY_CONNECTED', [flow, weights, null], [1, 64]);
  g.output(flow);
  return g.build();
}

export const fewValuedSamples = [[randomArray([1, 64], seededRandom(3))]];
