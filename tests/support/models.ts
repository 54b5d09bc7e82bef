// Seeded test models, made by the model builder.
import {
  buildModel,
  type BuildOptions,
  type ModelDescription,
  type OperatorDescription,
  type OperatorOptions,
  type SubgraphDescription,
  type TensorDescription,
} from 'bitpress';
import { randomArray, seededRandom } from './arrays.mjs';

/** A float32 tensor of that shape, or a whole description. */
export type TensorSpec = number[] | TensorDescription;

type Inputs = (number | null)[];
type OperatorExtras = Partial<OperatorDescription>;

/** One subgraph under construction. Tensors are their indices, and all have names. */
export class Graph {
  readonly subgraph = {
    tensors: [] as TensorDescription[],
    operators: [] as OperatorDescription[],
    inputs: [] as number[],
    outputs: [] as number[],
  } satisfies SubgraphDescription;

  readonly next: () => number;

  /** `prefix` keeps the names of several subgraphs apart. */
  constructor(
    seed = 1,
    private readonly prefix = '',
  ) {
    this.next = seededRandom(seed);
  }

  tensor(spec: TensorSpec, kind = 'tensor'): number {
    const { tensors } = this.subgraph;
    const name = `${this.prefix}${kind}_${tensors.length}`;
    return tensors.push({ name, ...(Array.isArray(spec) ? { shape: spec } : spec) }) - 1;
  }

  input(shape: number[], more: TensorDescription = {}): number {
    const index = this.tensor({ shape, ...more }, 'input');
    this.subgraph.inputs.push(index);
    return index;
  }

  constant(shape: number[], data: TensorDescription['data'], more: TensorDescription = {}): number {
    return this.tensor({ shape, data, ...more }, 'constant');
  }

  /** A float constant of uniform values in [-magnitude, magnitude). */
  random(shape: number[], more: TensorDescription = {}, magnitude = 1): number {
    return this.constant(shape, randomArray(shape, this.next, -magnitude, magnitude).data, more);
  }

  ops(
    op: string,
    inputs: Inputs,
    results: TensorSpec[],
    options?: OperatorOptions,
    more: OperatorExtras = {},
  ): number[] {
    const outputs = results.map((spec) => this.tensor(spec, op.toLowerCase()));
    this.subgraph.operators.push({ op, inputs, outputs, options, ...more });
    return outputs;
  }

  op(
    op: string,
    inputs: Inputs,
    result: TensorSpec,
    options?: OperatorOptions,
    more?: OperatorExtras,
  ): number {
    return this.ops(op, inputs, [result], options, more)[0];
  }

  output(...tensors: number[]): this {
    this.subgraph.outputs.push(...tensors);
    return this;
  }

  build(extra: Partial<ModelDescription> = {}, options: Omit<BuildOptions, 'output'> = {}) {
    return buildModel({ subgraphs: [this.subgraph], ...extra }, options);
  }
}

export const SAME = { padding: 'SAME', stride_w: 1, stride_h: 1 };

/** A small classifier from [1, 8, 8, 3] to [1, 10], with an input 'image' and an output 'scores'. */
export function convGraph(seed = 1) {
  const graph = new Graph(seed);
  const relu = { fused_activation_function: 'RELU' };
  const image = graph.input([1, 8, 8, 3], { name: 'image' });
  const layer = (shape: number[], outputs: number, magnitude: number) => [
    graph.random(shape, {}, magnitude),
    graph.random([outputs], {}, 0.1),
  ];
  let x = graph.op('CONV_2D', [image, ...layer([16, 3, 3, 3], 16, 0.3)], [1, 8, 8, 16], {
    ...SAME,
    ...relu,
  });
  x = graph.op('DEPTHWISE_CONV_2D', [x, ...layer([1, 3, 3, 16], 16, 0.4)], [1, 8, 8, 16], {
    ...SAME,
    ...relu,
    depth_multiplier: 1,
  });
  x = graph.op('MAX_POOL_2D', [x], [1, 4, 4, 16], {
    padding: 'VALID',
    stride_w: 2,
    stride_h: 2,
    filter_width: 2,
    filter_height: 2,
  });
  x = graph.op('RESHAPE', [x, graph.constant([2], [1, 256], { type: 'int32' })], [1, 256]);
  x = graph.op('FULLY_CONNECTED', [x, ...layer([10, 256], 10, 0.2)], [1, 10]);
  return graph.output(graph.op('SOFTMAX', [x], { name: 'scores', shape: [1, 10] }, { beta: 1 }));
}

export const convNet = (seed = 1) => convGraph(seed).build();
