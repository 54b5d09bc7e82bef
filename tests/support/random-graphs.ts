// Seeded random float graphs: a pool of NHWC tensors, each new op reading some of them.
import { elementCount, seededRandom } from './arrays.mjs';
import { Graph, SAME } from './models.js';
import { ints } from './op-cases.js';

interface Node {
  tensor: number;
  shape: number[];
}

class RandomGraph {
  readonly graph: Graph;
  readonly nodes: Node[] = [];
  readonly unread = new Set<number>();
  private readonly random: () => number;
  private readonly weightsByShape = new Map<string, number>();

  constructor(seed: number) {
    this.graph = new Graph(seed);
    this.random = seededRandom(seed * 7919 + 1);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.random() * choices.length)]!;
  }

  /** Favours the newest tensors, which makes graphs deep rather than wide. */
  read(fits: (node: Node) => boolean = () => true): Node {
    const node = this.pick(this.nodes.filter(fits).slice(-3));
    this.unread.delete(node.tensor);
    return node;
  }

  twin(node: Node, axes = [0, 1, 2, 3]): Node {
    return this.read((other) => axes.every((axis) => other.shape[axis] === node.shape[axis]));
  }

  /** Scaled to keep activations near 1. Half of the time an earlier tensor of this shape serves. */
  weights(shape: number[], fanIn: number): number {
    const earlier = this.weightsByShape.get(String(shape));
    if (earlier !== undefined && this.random() < 0.5) return earlier;
    const values = Array.from(
      { length: elementCount(shape) },
      () => (2 * this.random() - 1) * Math.sqrt(3 / fanIn),
    );
    const tensor = this.graph.constant(shape, values);
    this.weightsByShape.set(String(shape), tensor);
    return tensor;
  }

  bias(channels: number): number {
    return this.weights([channels], 30);
  }

  fused() {
    return { fused_activation_function: this.pick(['NONE', 'NONE', 'RELU', 'RELU6']) };
  }

  add(...args: [string, (number | null)[], number[], Parameters<Graph['op']>[3]?]): void {
    const tensor = this.graph.op(...args);
    this.nodes.push({ tensor, shape: args[2] });
    this.unread.add(tensor);
  }
}

const CHANNELS = [3, 4, 8, 32];

type Step = (r: RandomGraph, x: Node, extents: [number, number, number]) => void;

const convolution: Step = (r, x, [height, width, depth]) => {
  const [size, channels] = [r.pick([1, 3]), r.pick(CHANNELS)];
  const weights = r.weights([channels, size, size, depth], size * size * depth);
  r.add('CONV_2D', [x.tensor, weights, r.bias(channels)], [1, height, width, channels], {
    ...SAME,
    ...r.fused(),
  });
};

const dense: Step = (r, x, [height, width, depth]) => {
  const channels = r.pick(CHANNELS);
  const inputs = [x.tensor, r.weights([channels, depth], depth), r.pick([null, r.bias(channels)])];
  r.add('FULLY_CONNECTED', inputs, [1, height, width, channels], {
    keep_num_dims: true,
    ...r.fused(),
  });
};

const STEPS: Step[] = [
  convolution,
  convolution,
  dense,
  dense,
  (r, x, [, , depth]) => {
    const inputs = [x.tensor, r.weights([1, 3, 3, depth], 9), r.bias(depth)];
    r.add('DEPTHWISE_CONV_2D', inputs, x.shape, {
      ...SAME,
      depth_multiplier: 1,
      ...r.fused(),
    });
  },
  (r, x, [height, width, depth]) => {
    const shape = [1, height, width, 4];
    const inputs = [
      ints(r.graph, shape),
      r.weights([4, 3, 3, depth], 9 * depth),
      x.tensor,
      r.bias(4),
    ];
    r.add('TRANSPOSE_CONV', inputs, shape, SAME);
  },
  (r, x, [height, width, depth]) => {
    const adjoint = r.pick([false, true]);
    const weights = r.weights(adjoint ? [8, depth] : [depth, 8], depth);
    r.add('BATCH_MATMUL', [x.tensor, weights], [1, height, width, 8], { adj_y: adjoint });
  },
  (r, x, [height, width]) =>
    r.add('BATCH_MATMUL', [x.tensor, r.twin(x).tensor], [1, height, width, width], { adj_y: true }),
  (r, x) =>
    r.add(r.pick(['ADD', 'MUL', 'MAXIMUM', 'MINIMUM']), [x.tensor, r.twin(x).tensor], x.shape),
  (r, x, [, , depth]) =>
    r.add(
      r.pick(['ADD', 'SUB', 'MUL', 'MAXIMUM', 'PRELU']),
      [x.tensor, r.weights([depth], 3)],
      x.shape,
    ),
  (r, x) =>
    r.add(
      r.pick(['RELU', 'TANH', 'LOGISTIC', 'HARD_SWISH', 'GELU', 'ABS', 'SIN', 'NEG']),
      [x.tensor],
      x.shape,
    ),
  (r, x) => r.add('SOFTMAX', [x.tensor], x.shape, { beta: 1 }),
  (r, x) =>
    r.add(r.pick(['MAX_POOL_2D', 'AVERAGE_POOL_2D']), [x.tensor], x.shape, {
      ...SAME,
      filter_width: 2,
      filter_height: 2,
    }),
  (r, x, [height, width, depth]) => {
    const other = r.twin(x, [1, 2]);
    r.add('CONCATENATION', [x.tensor, other.tensor], [1, height, width, depth + other.shape[3]!], {
      axis: 3,
    });
  },
  (r, x, [height, width, depth]) =>
    r.add('TRANSPOSE', [x.tensor, ints(r.graph, [0, 2, 1, 3])], [1, width, height, depth]),
  (r, x, [height, width, depth]) => {
    const shape = [1, width, height, depth];
    r.add('RESHAPE', [x.tensor, ints(r.graph, shape)], shape);
  },
  (r, x, [height, width, depth]) =>
    r.add(
      'PAD',
      [x.tensor, ints(r.graph, [0, 0, 1, 0, 0, 1, 0, 0], [4, 2])],
      [1, height + 1, width + 1, depth],
    ),
  (r, x, [, width, depth]) =>
    r.add('MEAN', [x.tensor, ints(r.graph, [1])], [1, 1, width, depth], { keep_dims: true }),
];

/** One input, two ops with weights, `length` more ops, and every tensor that no op reads as an output. */
export function randomGraph(seed: number, length: number): Graph {
  const r = new RandomGraph(seed);
  const shape = [1, r.pick([3, 4]), r.pick([4, 5]), r.pick(CHANNELS)];
  r.nodes.push({ tensor: r.graph.input(shape), shape });
  for (const step of [convolution, dense, ...Array.from({ length }, () => r.pick(STEPS))]) {
    const x = r.read();
    step(r, x, x.shape.slice(1) as [number, number, number]);
  }
  // Sometimes an output feeds later ops too.
  for (const tensor of r.unread.add(r.pick(r.nodes.slice(1)).tensor)) r.graph.output(tensor);
  return r.graph;
}
