// One small model of each kind that needs its own treatment.
import { buildModel, type NdArray, type Report } from 'bitpress';
import { elementCount } from '../../support/arrays.mjs';
import { Graph } from '../../support/models.js';
import { CHANNELS, FEATURES, IMAGE, Network } from '../accuracy/networks.js';

export const ROW = [1, 64];

export const chosen = ({ auto }: Report) => auto!.candidates.find((one) => one.chosen)!.name;

export const precisionsByName = ({ layers }: Report) =>
  Object.fromEntries(layers.map(({ name, precision }) => [name, precision]));

/** Two dense layers, and whatever `head` makes of the second's `outputs` values. */
export function perceptron(
  outputs: number,
  rows: (row: number) => number = () => 1,
  head: (net: Network, last: number) => number = (_, last) => last,
) {
  const net = new Network();
  const hidden = net.dense(net.graph.input(ROW), [128, 64], { activation: 'RELU', name: 'hidden' });
  return net.build(head(net, net.dense(hidden, [outputs, 128], { rows, name: 'last' })));
}

export const classifier = () =>
  perceptron(
    10,
    () => 6,
    (net, last) => net.graph.op('SOFTMAX', [last], { shape: [1, 10], name: 'scores' }, { beta: 1 }),
  );

export const embedder = () =>
  perceptron(
    48,
    () => 1,
    (net, last) => net.graph.op('L2_NORMALIZATION', [last], { shape: [1, 48], name: 'embedding' }),
  );

export const [VOCABULARY, TOKENS] = [256, 64];

/** As in GPT-2, one huge channel of the last state shifts all logits alike. */
export function shiftedLogits() {
  const graph = new Graph();
  const state = [TOKENS, 64];
  const ids = graph.input([TOKENS], { type: 'int32' });
  const rows = graph.op('EMBEDDING_LOOKUP', [ids, graph.random([VOCABULARY, 64])], state);
  const shift = Array.from({ length: 64 }, (_, channel) => (channel === 0 ? 200 : 0));
  const shifted = graph.op('ADD', [rows, graph.constant([64], shift)], state);
  const weights = Array.from({ length: VOCABULARY * 64 }, (_, at) =>
    at % 64 === 0 ? -1 : 2 * graph.next() - 1,
  );
  const head = [shifted, graph.constant([VOCABULARY, 64], weights), null];
  return graph.output(graph.op('FULLY_CONNECTED', head, [TOKENS, VOCABULARY])).build();
}

/** A price, a count and a rate. */
export const unlikeUnits = () => perceptron(3, (row) => [1e4, 10, 1e-2][row]);

/** Boxes in pixels beside scores, in one output. */
export function packedDetector() {
  const net = new Network();
  const { graph } = net;
  let x = graph.input(IMAGE);
  x = net.conv(x, [CHANNELS, 3, 3, 3], FEATURES, { activation: 'RELU', name: 'first' });
  x = net.conv(x, [32, 3, 3, CHANNELS], [1, 8, 8, 32], { activation: 'RELU', name: 'second' });
  const [boxes, scores] = [4, 2].map((count) => net.conv(x, [count, 1, 1, 32], [1, 8, 8, count]));
  const parts = [
    graph.op('MUL', [boxes, graph.constant([], [640])], [1, 8, 8, 4]),
    graph.op('LOGISTIC', [scores], [1, 8, 8, 2]),
  ];
  const packed = graph.op('CONCATENATION', parts, [1, 8, 8, 6], { axis: 3 });
  const shape = [1, 64, 6];
  return net.build(graph.op('RESHAPE', [packed, net.integers(shape)], { shape, name: 'packed' }));
}

/** A gate between convolutions, which XNNPACK takes in float alone. */
export function gatedNetwork() {
  const net = new Network();
  const wide = [1, 8, 8, 64];
  let x = net.conv(net.graph.input(IMAGE), [64, 3, 3, 3], wide, { name: 'first' });
  x = net.graph.op('HARD_SWISH', [x], { shape: wide, name: 'gate' });
  x = net.conv(x, [64, 3, 3, 64], wide, { name: 'second' });
  return net.build(net.conv(x, [4, 1, 1, 64], [1, 8, 8, 4], { name: 'third' }));
}

/**
 * The layer 'fragile' has one weight a row so large that int8 rounds the others to zero. It meets an
 * input that is always zero.
 */
export function fragileWeights() {
  const net = new Network();
  const rows = (row: number) => (row === 0 ? 0 : 1);
  let x = net.dense(net.graph.input(ROW), [256, 64], { activation: 'RELU', name: 'wide' });
  x = net.dense(x, [64, 256], { rows, name: 'narrow' });
  const columns = (column: number) => (column === 0 ? 1000 : 1);
  return net.build(net.dense(x, [32, 64], { columns, name: 'fragile' }));
}

/** One feature is a thousand times the others, so that one scale for a row loses the rest. */
export function outlierFeature() {
  const net = new Network();
  const factor = (index: number) => (index === 0 ? 1000 : 1);
  const hidden = net.dense(net.graph.input(ROW), [128, 64], { rows: factor });
  return net.build(net.dense(hidden, [64, 128], { columns: (column) => 1 / factor(column) }));
}

/** A sum that leaks slowly, in a resource variable: carried, it grows far past one step's size. */
export function accumulator() {
  const net = new Network();
  const { graph } = net;
  const variable = { shared_name: 'sum' };
  const handleIn = (one: Graph) =>
    one.op('VAR_HANDLE', [], { shape: [], type: 'resource' }, variable);
  const start = new Graph(2, 'start_');
  const zeros = start.constant(ROW, new Array(elementCount(ROW)).fill(0));
  start.ops('ASSIGN_VARIABLE', [handleIn(start), zeros], []);

  graph.ops('CALL_ONCE', [], [], { init_subgraph_index: 1 });
  const handle = handleIn(graph);
  const step = net.dense(graph.input(ROW), [64, 64], { activation: 'RELU' });
  const past = graph.op('READ_VARIABLE', [handle], ROW);
  const leaked = graph.op('MUL', [past, graph.constant([], [0.9])], ROW);
  const sum = graph.op('ADD', [leaked, step], { shape: ROW, name: 'sum' });
  graph.ops('ASSIGN_VARIABLE', [handle, sum], []);
  graph.output(net.dense(sum, [32, 64]));
  return buildModel({ subgraphs: [graph.subgraph, start.subgraph] });
}

export const bestOf = ({ data }: NdArray) => {
  const scores = Array.from(data as Float32Array);
  return scores.indexOf(Math.max(...scores));
};
