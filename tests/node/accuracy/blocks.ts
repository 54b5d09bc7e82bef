// Gated and transformer blocks with outlier channels, spelled as converters spell them.
import type { NdArray } from 'bitpress';
import { seededRandom } from '../../support/arrays.mjs';
import { CHANNELS, FEATURES, IMAGE, Network, undoUneven } from './networks.js';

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
export function gatedBlock(gate: Gate) {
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
  return net.build(net.conv(scaled, [8, 1, 1, CHANNELS], [1, 8, 8, 8], { columns }));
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
export function transformerBlock(norm: Norm) {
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
  return net.build(project(net, normalize(sum)));
}

export function sequencesOf(count: number, seed: number): NdArray[][] {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => [
    {
      type: 'float32',
      shape: SEQUENCE,
      data: Float32Array.from({ length: TOKENS * WIDTH }, () => 2 * random() - 1),
    },
  ]);
}
