// Models of one op, with seeded operands in a chosen number format.
import { buildModel } from 'bitpress';
import type { NdArray, OperatorOptions, TensorDescription } from 'bitpress';
import { elementCount, seededRandom } from '../../support/arrays.mjs';

const ARRAYS = {
  float32: Float32Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
};
const CODES = {
  int2: [-2, 1],
  int4: [-8, 7],
  int8: [-128, 127],
  uint8: [0, 255],
  int16: [-32768, 32767],
};

export type ActivationType = 'float32' | 'int8' | 'uint8' | 'int16';
export type WeightType = 'float32' | keyof typeof CODES;

export interface Case {
  op: string;
  options?: OperatorOptions;
  custom?: { customCode: string; customOptions: Uint8Array };
  /** Those without `data` are inputs of the model. */
  inputs: TensorDescription[];
  output: TensorDescription;
  /** Tensors that the op reaches only through others. They follow its inputs. */
  linked?: TensorDescription[];
}

export class Operands {
  readonly random: () => number;

  constructor(seed: number) {
    this.random = seededRandom(seed);
  }

  between(lowest: number, highest: number) {
    return lowest + Math.floor(this.random() * (highest - lowest + 1));
  }

  /** Spans about -reach to reach. */
  activation(type: ActivationType, shape: number[], reach = 1): TensorDescription {
    if (type === 'float32') return { shape };
    const [lowest, highest] = CODES[type];
    const scale = Math.fround(((1.7 + 0.6 * this.random()) * reach) / (highest - lowest));
    const zeroPoint = type === 'int16' ? 0 : lowest + this.between(100, 156);
    return { type, shape, quantization: { scales: [scale], zeroPoints: [zeroPoint] } };
  }

  values({ type = 'float32', shape = [] }: TensorDescription) {
    const [lowest, highest] = CODES[type as keyof typeof CODES] ?? [-1000, 1000];
    const next = () => (type === 'float32' ? 2 * this.random() - 1 : this.between(lowest, highest));
    return Array.from({ length: elementCount(shape) }, next);
  }

  constant(tensor: TensorDescription): TensorDescription {
    return { ...tensor, data: this.values(tensor) };
  }

  /** Per channel along `axis`, or else per tensor. */
  weights(type: WeightType, shape: number[], axis?: number): TensorDescription {
    if (type === 'float32') return this.constant({ shape });
    if (type === 'uint8') {
      return this.constant({ type, shape, quantization: { scales: [0.0079], zeroPoints: [126] } });
    }
    const length = axis === undefined ? 1 : shape[axis];
    const scales = Array.from({ length }, () =>
      Math.fround((0.5 + this.random()) / -CODES[type][0]),
    );
    // The format bars -128 from int8 weights, and LiteRT's dynamic-range kernels rely on that.
    const data = this.values({ type, shape }).map((code) =>
      type === 'int8' && code === -128 ? 0 : code,
    );
    return { type, shape, data, quantization: { scales, axis } };
  }

  bias(
    type: 'float32' | 'int32' | 'int64',
    channels: number,
    input: TensorDescription,
    weights: TensorDescription,
  ): TensorDescription {
    if (type === 'float32') return this.constant({ shape: [channels] });
    const inputScale = input.quantization?.scales?.[0] ?? 1;
    const scales = (weights.quantization?.scales ?? []).map((scale) => inputScale * scale);
    const data = this.values({ shape: [channels] }).map((real) => Math.round(real / scales[0]));
    return { type, shape: [channels], data, quantization: { scales } };
  }

  /** The model, and two samples so that a second run is checked too. */
  async build({ op, options, custom, inputs, output, linked = [] }: Case) {
    const fed = inputs.flatMap((tensor, index) => (tensor.data ? [] : [index]));
    const tensors = [...inputs, ...linked, output].map((tensor, index) => ({
      ...tensor,
      name: `t${index}`,
    }));
    const outputs = [tensors.length - 1];
    const operators = [{ op, options, ...custom, inputs: [...inputs.keys()], outputs }];
    const model = await buildModel({ subgraphs: [{ tensors, operators, inputs: fed, outputs }] });
    const array = ({ type = 'float32', shape = [] }: TensorDescription): NdArray => ({
      type,
      shape,
      data: ARRAYS[type as keyof typeof ARRAYS].from(this.values({ type, shape })),
    });
    return { model, samples: [0, 1].map(() => fed.map((index) => array(inputs[index]))) };
  }
}
