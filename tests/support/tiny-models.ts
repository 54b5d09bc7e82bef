// Pieces of the one-off graphs that the tests of planning build.
import { Graph } from './models.js';

export function model(body: (g: Graph) => number | number[]) {
  const graph = new Graph(3);
  for (const output of [body(graph)].flat()) graph.output(output);
  return graph.build();
}

export const scaled = (g: Graph, x: number, factor: number, shape = [1, 8]) =>
  g.op('MUL', [x, g.constant([], [factor])], shape);
export const dense = (g: Graph, x: number, weights = g.random([8, 8])) =>
  g.op('FULLY_CONNECTED', [x, weights, g.random([8])], [1, 8]);
export const bytesOf = (base64: unknown) => Buffer.from(base64 as string, 'base64');
