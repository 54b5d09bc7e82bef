// Models that bring out one behaviour of the page each.
import { buildModel, type TensorDescription } from 'bitpress';
import { Graph, SAME } from '../support/models.js';

/** Takes the example's pictures, and minutes to calibrate on them. */
export function slowModel() {
  const graph = new Graph(1);
  let layer = graph.input([1, 256, 256, 3]);
  for (let depth = 0; depth < 12; depth++) {
    const weights = graph.random([48, 3, 3, depth === 0 ? 3 : 48]);
    layer = graph.op('CONV_2D', [layer, weights, graph.random([48])], [1, 256, 256, 48], SAME);
  }
  graph.output(layer);
  return graph.build();
}

/** A small file whose one activation takes 805 MB. */
export function hungryModel() {
  const graph = new Graph(2);
  const size = graph.constant([2], [8192, 8192], { type: 'int32' });
  const large = graph.op(
    'RESIZE_BILINEAR',
    [graph.input([1, 32, 32, 3]), size],
    [1, 8192, 8192, 3],
  );
  graph.output(graph.op('MEAN', [large, graph.constant([2], [1, 2], { type: 'int32' })], [1, 3]));
  return graph.build();
}

/** In the layer `hurt`, a huge weight on a silent input leaves the others next to no codes. */
export function outlierModel() {
  const graph = new Graph(4);
  const mask = graph.constant([4], [0, 1, 1, 1]);
  const masked = graph.op('MUL', [graph.input([1, 4]), mask], [1, 4]);
  const weights = graph.constant([2, 4], [100, 0.3, -0.5, 1.1, 100, -0.35, 1.2, 0.45]);
  graph.output(
    graph.op('FULLY_CONNECTED', [masked, weights, null], { shape: [1, 2], name: 'hurt' }),
  );
  return graph.build();
}

/** A chain of ADD ops with a constant each: twice as many tensors, and one. */
export function chainModel(ops: number) {
  const graph = new Graph(3);
  let last = graph.input([1, 4]);
  for (let link = 0; link < ops; link++) {
    last = graph.op('ADD', [last, graph.random([4])], { shape: [1, 4], name: `link_${link}` });
  }
  graph.output(last);
  return graph.build();
}

export const constantsModel = (tensors: TensorDescription[]) =>
  buildModel({ subgraphs: [{ tensors, inputs: [], outputs: tensors.map((_, index) => index) }] });

/** Two signatures that each hand out a `cache`, with ranges ten times apart. */
export function twoSignatureModel() {
  const subgraphOf = (key: string, factor: number) => ({
    tensors: [
      { name: `${key}_x`, shape: [1, 4] },
      { name: `${key}_factor`, shape: [4], data: [factor, factor, factor, factor] },
      { name: `${key}_cache`, shape: [1, 4] },
    ],
    operators: [{ op: 'MUL', inputs: [0, 1], outputs: [2] }],
    inputs: [0],
    outputs: [2],
  });
  return buildModel({
    subgraphs: [subgraphOf('prefill', 1), subgraphOf('decode', 10)],
    signatures: ['prefill', 'decode'].map((key, subgraph) => ({
      key,
      subgraph,
      inputs: [{ name: `${key}_x`, tensor: 0 }],
      outputs: [{ name: 'cache', tensor: 2 }],
    })),
  });
}
