// Results that our interpreter runs well and LiteRT does not, built by hand beside their originals.
import { randomArray, seededRandom } from './arrays.mjs';
import { Graph } from './models.ts';

const SHAPE = [1, 64];

export const int8 = (scale: number, shape = SHAPE) =>
  ({ type: 'int8', shape, quantization: { scales: [scale], zeroPoints: [0] } }) as const;

export const wideSamples = randomArray([32, 64], seededRandom(1), -200, 200);

/** Whether each value is above 50. LiteRT's integer comparisons go wrong at scales of 1 or more. */
export function comparison(scale?: number) {
  const graph = new Graph();
  const input = graph.input(SHAPE);
  const operands = scale
    ? [
        graph.op('QUANTIZE', [input], int8(scale)),
        graph.constant([1], [Math.floor(50 / scale)], int8(scale, [1])),
      ]
    : [input, graph.constant([1], [50])];
  const above = graph.op('GREATER', operands, { type: 'bool', shape: SHAPE });
  return graph.output(graph.op('CAST', [above], SHAPE)).build();
}

/** Twice the input. */
export function doubling(more: { version?: number } = {}) {
  const graph = new Graph();
  const input = graph.input(SHAPE);
  return graph.output(graph.op('ADD', [input, input], SHAPE, {}, more)).build();
}
