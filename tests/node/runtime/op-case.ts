// A model of one op, described tersely, with seeded inputs.
import { buildModel, describeModel } from 'bitpress';
import type {
  NdArray,
  OperatorDescription,
  OperatorOptions,
  TensorDescription,
  TensorType,
} from 'bitpress';
import { elementCount, seededRandom } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';

export type Kind = Pick<TensorDescription, 'type' | 'quantization'>;

export interface Operand extends TensorDescription {
  /** Real values are drawn from this, where `data` is left out. Codes otherwise take any value. */
  range?: [number, number];
  /** An input of the model rather than a constant. */
  isFed?: boolean;
}

export interface OpCase extends Pick<
  OperatorDescription,
  'op' | 'customCode' | 'customOptions' | 'options'
> {
  inputs: (Operand | null)[];
  outputs: TensorDescription[];
  intermediates?: TensorDescription[];
  /** The op on two scalars that subgraph 1 consists of. */
  body?: string;
  /**
   * How many float32 roundings may add up in a result, each 2^-23 of the largest output. A case
   * without it must match exactly; one with it may also be off by one code.
   */
  roundings?: number;
  /** For an op that LiteRT's reference resolver lacks or gets wrong. */
  kernels?: 'builtin';
}

export const quantized = (type: TensorType, scale: number, zeroPoint = 0): Kind => ({
  type,
  quantization: { scales: [scale], zeroPoints: [zeroPoint] },
});

export const float: Kind = { type: 'float32' };
export const int8 = quantized('int8', 0.031, -7);
export const uint8 = quantized('uint8', 0.027, 121);
export const int16 = quantized('int16', 0.00017);
export const int32: Kind = { type: 'int32' };
export const int64: Kind = { type: 'int64' };
export const bool: Kind = { type: 'bool' };

export const fed = (kind: Kind, shape: number[], range?: [number, number]): Operand => ({
  ...kind,
  shape,
  range,
  isFed: true,
});
export const weights = (kind: Kind, shape: number[], range?: [number, number]): Operand => ({
  ...kind,
  shape,
  range,
});
export const state = (kind: Kind, shape: number[]): Operand => ({
  ...kind,
  shape,
  isVariable: true,
});
export const ints = (data: number[], shape = [data.length]): Operand => ({ ...int32, shape, data });
export const scalar = (value: number, kind = int32): Operand => ({
  ...kind,
  shape: [],
  data: [value],
});
export const atRunTime = (operand: Operand): Operand => ({ ...operand, isFed: true });

/** The op with `inputs` and one output, or several. The outputs' shapes are left to be inferred. */
export const op = (
  name: string,
  inputs: OpCase['inputs'],
  output: TensorDescription | TensorDescription[],
  options?: OperatorOptions,
): OpCase => ({ op: name, inputs, outputs: [output].flat(), options });

export const within = (roundings: number, cases: OpCase[]) =>
  cases.map((one) => ({ roundings, ...one }));
export const builtin = (one: OpCase): OpCase => ({ ...one, kernels: 'builtin' });

/** A FlexBuffer map of float32 values, which custom ops also read as integers and booleans. */
export function flexMap(entries: Record<string, number>): Uint8Array {
  const keys = Object.keys(entries).sort();
  const text = keys.map((key) => `${key}\0`).join('');
  const keysAt = Math.ceil(text.length / 4) * 4 + 4;
  const valuesAt = keysAt + 4 * keys.length + 12;
  const typesAt = valuesAt + 4 * keys.length;
  const rootAt = Math.ceil((typesAt + keys.length) / 4) * 4;
  const bytes = Buffer.alloc(rootAt + 6);
  const [FLOAT, MAP, FOUR_BYTES] = [3 << 2, 9 << 2, 2];
  bytes.write(text);
  bytes.writeUInt32LE(keys.length, keysAt - 4);
  [valuesAt - 12 - keysAt, 4, keys.length].forEach((word, i) =>
    bytes.writeUInt32LE(word, valuesAt - 12 + 4 * i),
  );
  let keyAt = 0;
  keys.forEach((key, i) => {
    bytes.writeUInt32LE(keysAt + 4 * i - keyAt, keysAt + 4 * i);
    bytes.writeFloatLE(entries[key] ?? 0, valuesAt + 4 * i);
    bytes[typesAt + i] = FLOAT | FOUR_BYTES;
    keyAt += key.length + 1;
  });
  bytes.writeUInt32LE(rootAt - valuesAt, rootAt);
  bytes.set([MAP | FOUR_BYTES, 4], rootAt + 4);
  return new Uint8Array(bytes);
}

const CODES: Partial<Record<TensorType, [number, number]>> = {
  bool: [0, 1],
  int2: [-2, 1],
  int4: [-8, 7],
  int8: [-128, 127],
  uint8: [0, 255],
  int16: [-32768, 32767],
  int32: [-50, 50],
  int64: [-50, 50],
};

function drawValues(
  { type = 'float32', shape = [], range, quantization, data }: Operand,
  random: () => number,
) {
  if (data) return data as number[];
  const [scale = 1] = quantization?.scales ?? [];
  const [zeroPoint = 0] = quantization?.zeroPoints ?? [];
  const [low, high] = range?.map((real) => real / scale + zeroPoint) ?? CODES[type] ?? [];
  const draw = () => (low ?? -4) + ((high ?? 4) - (low ?? -4)) * random();
  const length = elementCount(shape) * (type === 'complex64' ? 2 : 1);
  return Array.from({ length }, () => (type in CODES ? Math.round(draw()) : draw()));
}

export function arrayOf(type: TensorType, shape: number[], values: number[]): NdArray {
  if (type === 'int64')
    return { type, shape, data: BigInt64Array.from(values, (value) => BigInt(value)) };
  const classes = {
    int8: Int8Array,
    uint8: Uint8Array,
    bool: Uint8Array,
    int16: Int16Array,
    int32: Int32Array,
  };
  const Class = type in classes ? classes[type as keyof typeof classes] : Float32Array;
  return { type, shape, data: new Class(values) };
}

/** The model, and two samples, so that state and kernels that have run before are seen too. */
export async function buildCase(one: OpCase, seed = 1) {
  const random = seededRandom(seed);
  const tensors: TensorDescription[] = [];
  const add = (tensor: TensorDescription) =>
    tensors.push({ name: `t${tensors.length}`, ...tensor }) - 1;
  const inputs = one.inputs.map((operand) => {
    if (!operand) return null;
    const { type, shape, quantization, isVariable, sparsity, isFed } = operand;
    const data = isFed || isVariable ? undefined : drawValues(operand, random);
    return add({ type, shape, quantization, isVariable, sparsity, data });
  });
  const outputs = one.outputs.map(add);
  const { op: name, customCode, customOptions, options } = one;
  const version = name.startsWith('BROADCAST_TO') ? 2 : 1;
  const operators = [
    {
      op: name,
      customCode,
      customOptions,
      options,
      version,
      inputs,
      outputs,
      intermediates: one.intermediates?.map(add),
    },
  ];
  const fedInputs = inputs.flatMap((index, position) =>
    index !== null && one.inputs[position]?.isFed ? [index] : [],
  );
  const scalars = ['a', 'b', 'c'].map((letter) => ({ name: letter, type: one.outputs[0]?.type }));
  const body = one.body
    ? [
        {
          tensors: scalars,
          operators: [{ op: one.body, inputs: [0, 1], outputs: [2] }],
          inputs: [0, 1],
          outputs: [2],
        },
      ]
    : [];
  const model = await buildModel({
    subgraphs: [{ tensors, operators, inputs: fedInputs, outputs }, ...body],
  });
  const sample = () =>
    one.inputs.flatMap((operand) =>
      operand?.isFed
        ? [arrayOf(operand.type ?? 'float32', operand.shape ?? [], drawValues(operand, random))]
        : [],
    );
  return { model, samples: [sample(), sample()] };
}

/** The model with its outputs' shapes stored, for runtimes that do not work them out. */
export async function buildShapedCase(one: OpCase) {
  const { model: shapeless, samples } = await buildCase(one);
  const run = { model: shapeless, samples: [samples[0]], kernels: 'builtin', real: false };
  const [expected]: NdArray[][] = await judge('litert.run', run);
  const description = await describeModel(shapeless);
  const { tensors, outputs } = description.subgraphs[0];
  for (const [at, { shape }] of expected.entries()) tensors[outputs![at] as number].shape = shape;
  return { model: await buildModel(description), shapeless, sample: samples[0], expected };
}

export function titleOf(one: OpCase) {
  const operands = one.inputs
    .slice(0, 3)
    .map((operand) => operand && `${operand.type}[${operand.shape?.join()}]`);
  return [one.customCode ?? one.op, ...operands, JSON.stringify(one.options)]
    .filter(Boolean)
    .join(' ');
}
