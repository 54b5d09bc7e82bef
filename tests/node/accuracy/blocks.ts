// Gated and transformer blocks with outlier channels, spelled as converters spell them.
import { buildModel } from 'bitpress';
import { Graph } from '../../support/models.js';
import { CHANNELS, FEATURES, IMAGE, Network, samplesOf, undoUneven, uneven } from './networks.js';

type Gate = (net: Network, x: number, shape: number[]) => number;

const scalar = (net: Network, value: number) => net.graph.constant([], [value]);

export const GATES: Record<string, Gate> = {
  HARD_SWISH: ({ graph }, x, shape) => graph.op('HARD_SWISH', [x], { shape, name: 'gated' }),
  GELU: ({ graph }, x, shape) => graph.op('GELU', [x], { shape, name: 'gated' }),
  SiLU: ({ graph }, x, shape) =>
    graph.op('MUL', [graph.op('LOGISTIC', [x], shape), x], { shape, name: 'gated' }),
  'a spelled-out HARD_SWISH': (net, x, shape) => {
    const { graph } = net;
    const steps = graph.op('ADD', [x, scalar(net, 3)], shape, {
      fused_activation_function: 'RELU6',
    });
    const gate = graph.op('MUL', [steps, scalar(net, 1 / 6)], shape);
    return graph.op('MUL', [x, gate], { shape, name: 'gated' });
  },
};

/** A gate and a squeeze-and-excitation, on channels of which one in four is 100 times as large. */
export function gatedBlock(gate: Gate, width = 8) {
  const net = new Network();
  const { graph } = net;
  const size = (channel: number) => (channel % 4 === 0 ? 100 : 1);
  const columns = (channel: number) => 1 / size(channel);
  const x = net.conv(graph.input(IMAGE), [CHANNELS, 3, 3, 3], FEATURES, { rows: size });
  const gated = gate(net, x, FEATURES);
  const pooled = [1, 1, 1, CHANNELS];
  const mean = graph.op('MEAN', [gated, net.integers([1, 2])], pooled, { keep_dims: true });
  const excited = net.conv(mean, [CHANNELS, 1, 1, CHANNELS], pooled, { columns });
  const scaled = graph.op('MUL', [gated, graph.op('LOGISTIC', [excited], pooled)], FEATURES);
  const mixed = net.conv(scaled, [width, 3, 3, CHANNELS], [1, 8, 8, width], { columns });
  return net.build(net.conv(mixed, [8, 1, 1, width], [1, 8, 8, 8]));
}

const TOKENS = 12;
const WIDTH = 32;
export const SEQUENCE = [1, TOKENS, WIDTH];
const ROWS = [1, TOKENS, 1];
const EPSILON = 1e-6;

type Norm = (net: Network, x: number, gamma: number, beta: number) => number;

const meanOf = (net: Network, x: number) =>
  net.graph.op('MEAN', [x, net.integers([2])], ROWS, { keep_dims: true });
const full = (net: Network, op: string, ...inputs: number[]) => net.graph.op(op, inputs, SEQUENCE);
const row = (net: Network, op: string, ...inputs: number[]) => net.graph.op(op, inputs, ROWS);
const withEpsilon = (net: Network, x: number) => row(net, 'ADD', x, scalar(net, EPSILON));

function inverseDeviation(net: Network, x: number, mean: number) {
  const variance = meanOf(net, full(net, 'SQUARED_DIFFERENCE', x, mean));
  return row(net, 'RSQRT', withEpsilon(net, variance));
}

export const NORMS: Record<string, Norm> = {
  "PyTorch's LayerNorm": (net, x, gamma, beta) => {
    const mean = meanOf(net, x);
    const inverse = inverseDeviation(net, x, mean);
    const shift = row(net, 'SUB', scalar(net, 0), row(net, 'MUL', inverse, mean));
    const normalized = full(net, 'ADD', full(net, 'MUL', x, inverse), shift);
    return full(net, 'ADD', full(net, 'MUL', normalized, gamma), beta);
  },
  "Keras's LayerNorm": (net, x, gamma, beta) => {
    const mean = meanOf(net, x);
    const factor = full(net, 'MUL', inverseDeviation(net, x, mean), gamma);
    const shift = full(net, 'SUB', beta, full(net, 'MUL', mean, factor));
    return full(net, 'ADD', full(net, 'MUL', x, factor), shift);
  },
  'a LayerNorm that divides': (net, x, gamma, beta) => {
    const centered = full(net, 'SUB', x, meanOf(net, x));
    const variance = meanOf(net, full(net, 'POW', centered, scalar(net, 2)));
    const normalized = full(net, 'DIV', centered, row(net, 'SQRT', withEpsilon(net, variance)));
    return full(net, 'ADD', full(net, 'MUL', normalized, gamma), beta);
  },
  RMSNorm: (net, x, gamma) => {
    const inverse = row(net, 'RSQRT', withEpsilon(net, meanOf(net, full(net, 'MUL', x, x))));
    return full(net, 'MUL', full(net, 'MUL', x, inverse), gamma);
  },
};

function project(net: Network, x: number, options = {}) {
  const operands = [x, ...net.parameters([WIDTH, WIDTH], options)];
  return net.graph.op('FULLY_CONNECTED', operands, SEQUENCE, { keep_num_dims: true });
}

function attend(net: Network, x: number, mask?: number) {
  const { graph } = net;
  const scores = [1, TOKENS, TOKENS];
  const [query, key, value] = [0, 1, 2].map(() => project(net, x, { rows: () => 0.6 }));
  let logits = graph.op('BATCH_MATMUL', [query, key], scores, { adj_y: true });
  if (mask !== undefined) {
    const causal = Array.from({ length: TOKENS ** 2 }, (_, at) =>
      at % TOKENS > at / TOKENS ? mask : 0,
    );
    logits = graph.op('ADD', [logits, graph.constant(scores, causal)], scores);
  }
  const weights = graph.op('SOFTMAX', [logits], scores, { beta: 1 });
  return project(net, graph.op('BATCH_MATMUL', [weights, value], SEQUENCE));
}

/** Attention alone, with later tokens masked by this value. */
export function maskedAttention(mask: number) {
  const net = new Network();
  return net.build(attend(net, project(net, net.graph.input(SEQUENCE)), mask));
}

/** Two norms around attention, on a residual stream with a channel 60 times as large as the rest. */
function transformerNetwork(norm: Norm) {
  const net = new Network();
  const byChannel = (value: (channel: number) => number) =>
    net.graph.constant(
      [WIDTH],
      Array.from({ length: WIDTH }, (_, channel) => value(channel)),
    );
  const normalize = (x: number) =>
    norm(
      net,
      x,
      byChannel((channel) => (channel === 0 ? 0.1 : 4)),
      byChannel((channel) => 0.01 * undoUneven(channel % 2)),
    );
  const stream = project(net, net.graph.input(SEQUENCE), {
    rows: (channel: number) => (channel === 0 ? 60 : 1),
  });
  const sum = full(net, 'ADD', stream, attend(net, normalize(stream)));
  net.graph.output(project(net, normalize(sum)));
  return net;
}

export const transformerBlock = (norm: Norm) => transformerNetwork(norm).build();

export const sequencesOf = (count: number, seed: number) => samplesOf(count, seed, SEQUENCE);

const HEADS = 4;
const DEPTH = WIDTH / HEADS;

const reshaped = (net: Network, x: number, shape: number[], name?: string) =>
  net.graph.op('RESHAPE', [x, net.integers(shape)], { shape, name });

function transposed(net: Network, x: number, order: number[]) {
  const shape = order.map((axis) => net.graph.subgraph.tensors[x].shape![axis]);
  return net.graph.op('TRANSPOSE', [x, net.integers(order)], shape);
}

/** Factors on the rows of the three projections, which cancel in the logits and the output layer. */
const PROJECTIONS = [uneven, undoUneven, (row: number) => uneven(row + Math.floor(row / DEPTH))];

/** Each gives the queries, keys and values as [heads, tokens, depth]. */
export const HEAD_SPLITS: Record<string, (net: Network, x: number) => number[]> = {
  'three projections': (net, x) =>
    PROJECTIONS.map((rows) => {
      const heads = reshaped(net, project(net, x, { rows }), [TOKENS, HEADS, DEPTH]);
      return transposed(net, heads, [1, 0, 2]);
    }),
  'one fused projection': (net, x) => {
    const rows = (row: number) => PROJECTIONS[Math.floor(row / WIDTH)](row % WIDTH);
    const operands = [x, ...net.parameters([3 * WIDTH, WIDTH], { rows })];
    const fused = net.graph.op('FULLY_CONNECTED', operands, [TOKENS, 3 * WIDTH]);
    const parts = transposed(net, reshaped(net, fused, [TOKENS, 3, HEADS, DEPTH]), [1, 2, 0, 3]);
    const size = [1, HEADS, TOKENS, DEPTH];
    return [0, 1, 2].map((part) => {
      const bounds = [net.integers([part, 0, 0, 0]), net.integers(size)];
      return reshaped(net, net.graph.op('SLICE', [parts, ...bounds], size), size.slice(1));
    });
  },
};

/** Attention whose channels differ a hundredfold. `showsKeys` makes the keys an output too. */
export function headedAttention(split: (typeof HEAD_SPLITS)[string], showsKeys = false) {
  const net = new Network();
  const { graph } = net;
  const [queries, keys, values] = split(net, graph.input(SEQUENCE));
  const [heads, scores] = [DEPTH, TOKENS].map((last) => [HEADS, TOKENS, last]);
  const scaled = graph.op('MUL', [queries, scalar(net, DEPTH ** -0.5)], heads);
  const logits = graph.op('BATCH_MATMUL', [scaled, transposed(net, keys, [0, 2, 1])], scores);
  const weights = graph.op('SOFTMAX', [logits], scores, { beta: 1 });
  const sums = transposed(net, graph.op('BATCH_MATMUL', [weights, values], heads), [1, 0, 2]);
  const columns = (column: number) => 1 / PROJECTIONS[2](column);
  const output = project(net, reshaped(net, sums, SEQUENCE), { columns });
  return net.build(output, ...(showsKeys ? [keys] : []));
}

/** A product with a constant matrix whose columns differ a hundredfold, and a layer behind it. */
export function constantProduct(isTransposed: boolean) {
  const net = new Network();
  const [matrix] = net.parameters([WIDTH, WIDTH], { [isTransposed ? 'rows' : 'columns']: uneven });
  const operands = [net.graph.input(SEQUENCE), matrix];
  const product = net.graph.op('BATCH_MATMUL', operands, SEQUENCE, { adj_y: isTransposed });
  return net.build(project(net, product, { columns: undoUneven }));
}

/** The block with both RMSNorms as calls of one composite's decomposition. */
export async function compositeBlock() {
  const body = new Network(new Graph(1, 'norm_'));
  const inputs = [SEQUENCE, [WIDTH]].map((shape) => body.graph.input(shape));
  body.graph.output(NORMS.RMSNorm(body, inputs[0], inputs[1], -1));
  const options = {
    ...{ name: 'odml.rms_norm', decomposition_subgraph_index: 1 },
    composite_attributes: [0, 0, 1, 0, 0, 0x24, 1],
  };
  const { graph } = transformerNetwork((net, x, gamma) =>
    net.graph.op('STABLEHLO_COMPOSITE', [x, gamma], SEQUENCE, options),
  );
  return buildModel({ subgraphs: [graph.subgraph, body.graph.subgraph] });
}

/** Each normalizes FEATURES over its positions, and ends in a ReLU. */
export const INSTANCE_NORMS: Record<string, (net: Network, x: number) => number> = {
  "Keras's instance norm": (net, x) => {
    const { graph } = net;
    const pooled = [1, 1, 1, CHANNELS];
    const mean = (of: number) =>
      graph.op('MEAN', [of, net.integers([1, 2])], pooled, { keep_dims: true });
    const [gamma, beta] = [2, 0.5].map((size) => graph.random([CHANNELS], {}, size));
    const means = mean(x);
    const variance = mean(graph.op('SQUARED_DIFFERENCE', [x, means], FEATURES));
    const root = graph.op(
      'RSQRT',
      [graph.op('ADD', [variance, scalar(net, EPSILON)], pooled)],
      pooled,
    );
    const factor = graph.op('MUL', [root, gamma], pooled);
    const shift = graph.op('SUB', [beta, graph.op('MUL', [means, factor], pooled)], pooled);
    return graph.op('ADD', [graph.op('MUL', [x, factor], FEATURES), shift], FEATURES, {
      fused_activation_function: 'RELU',
    });
  },
  'an instance norm with its channels first': (net, x) => {
    const { graph } = net;
    const [planes, pooled] = [8, 1].map((side) => [1, CHANNELS, side, side]);
    const mean = (of: number) =>
      graph.op('MEAN', [of, net.integers([2, 3])], pooled, { keep_dims: true });
    const moved = transposed(net, x, [0, 3, 1, 2]);
    const centered = graph.op('SUB', [moved, mean(moved)], planes);
    const variance = mean(graph.op('MUL', [centered, centered], planes));
    const root = graph.op(
      'RSQRT',
      [graph.op('ADD', [variance, scalar(net, EPSILON)], pooled)],
      pooled,
    );
    const normalized = graph.op('MUL', [centered, root], planes);
    const scaled = graph.op('MUL', [normalized, graph.random(pooled, {}, 2)], planes);
    return graph.op('RELU', [transposed(net, scaled, [0, 2, 3, 1])], FEATURES);
  },
};

/** The norm between two convolutions, on channels that differ a hundredfold. */
export function instanceBlock(norm: (typeof INSTANCE_NORMS)[string]) {
  const net = new Network();
  const x = net.conv(net.graph.input(IMAGE), [CHANNELS, 3, 3, 3], FEATURES, { rows: uneven });
  return net.build(net.conv(norm(net, x), [8, 1, 1, CHANNELS], [1, 8, 8, 8]));
}
