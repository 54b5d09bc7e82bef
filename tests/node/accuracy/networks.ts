// Small networks with the faults that the search is for.
import type { NdArray } from 'bitpress';
import { elementCount, randomArray, seededRandom } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';

export const IMAGE = [1, 8, 8, 3];
export const CHANNELS = 16;
export const FEATURES = [1, 8, 8, CHANNELS];

export function samplesOf(count: number, seed: number, shape = IMAGE): NdArray[][] {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => [randomArray(shape, random) as NdArray]);
}

/** Each output's SNR on the official runtime. */
export function judgedSnrDb(model: Uint8Array, quantized: Uint8Array, samples: NdArray[][]) {
  return judge('comparison.output_snr_db', { model, quantized, samples }) as Promise<number[]>;
}

type ByChannel = (channel: number) => number;

/** Channels that differ a hundredfold, and the weights that undo it. */
export const uneven: ByChannel = (channel) => 10 ** (-2 * ((channel % 4) / 3));
export const undoUneven: ByChannel = (channel) => 1 / uneven(channel);

interface LayerOptions {
  /** Factors on the weights of each output channel and of each input channel. */
  rows?: ByChannel;
  columns?: ByChannel;
  activation?: string;
  name?: string;
}

export class Network {
  private readonly random = seededRandom(7);

  constructor(readonly graph = new Graph(1)) {}

  private values(shape: number[], factor: (index: number) => number) {
    const value = (_: unknown, index: number) => (2 * this.random() - 1) * factor(index);
    return this.graph.constant(shape, Array.from({ length: elementCount(shape) }, value));
  }

  /** Weights of [rows, ..., depth] and their bias. */
  parameters(shape: number[], { rows = () => 1, columns = () => 1 }: LayerOptions) {
    const width = elementCount(shape.slice(1));
    const factor = (index: number) =>
      (rows(Math.floor(index / width)) * columns(index % shape.at(-1)!) * 2) / Math.sqrt(width);
    return [this.values(shape, factor), this.values([shape[0]], (row) => rows(row) / 4)];
  }

  conv(
    input: number,
    filter: number[],
    shape: number[],
    options: LayerOptions & { stride?: number; dilation?: number; padding?: string } = {},
  ) {
    const { stride = 1, dilation = 1, padding = 'SAME', activation = 'NONE', name } = options;
    return this.graph.op(
      'CONV_2D',
      [input, ...this.parameters(filter, options)],
      { shape, name },
      {
        ...{ padding, stride_w: stride, stride_h: stride, fused_activation_function: activation },
        ...{ dilation_w_factor: dilation, dilation_h_factor: dilation },
      },
    );
  }

  depthwise(input: number, shape: number[], multiplier = 1) {
    const rows = shape[3];
    const weights = this.values([1, 3, 3, rows], () => 0.6);
    const bias = this.values([rows], () => 0.001);
    return this.graph.op('DEPTHWISE_CONV_2D', [input, weights, bias], shape, {
      ...{ padding: 'SAME', stride_w: 1, stride_h: 1, depth_multiplier: multiplier },
    });
  }

  dense(input: number, [rows, columns]: number[], options: LayerOptions = {}) {
    const operands = [input, ...this.parameters([rows, columns], options)];
    return this.graph.op(
      'FULLY_CONNECTED',
      operands,
      { shape: [1, rows], name: options.name },
      {
        fused_activation_function: options.activation ?? 'NONE',
      },
    );
  }

  integers(values: number[], shape = [values.length]) {
    return this.graph.constant(shape, values, { type: 'int32' });
  }

  build(...outputs: number[]) {
    for (const output of outputs) this.graph.output(output);
    return this.graph.build();
  }
}

/** Three convolutions and a dense layer, whose tensors are named for their order. */
export function chain(first: LayerOptions = {}, second: LayerOptions = {}) {
  const net = new Network();
  const input = net.graph.input(IMAGE, { name: 'image' });
  const a = net.conv(input, [CHANNELS, 3, 3, 3], FEATURES, {
    name: 'first',
    activation: 'RELU',
    ...first,
  });
  const b = net.conv(a, [CHANNELS, 3, 3, CHANNELS], FEATURES, {
    name: 'second',
    activation: 'RELU',
    ...second,
  });
  const c = net.conv(b, [32, 3, 3, CHANNELS], [1, 4, 4, 32], { name: 'third', stride: 2 });
  return net.build(net.dense(c, [10, 512], { name: 'scores' }));
}

export const unevenChain = () => chain({ rows: uneven }, { columns: undoUneven });
