import { arrayClassOf } from '../arrays.js';
import { BitpressError } from '../errors.js';
import type { NdArray, TypedArray } from '../types/common.js';
import type { PortInfo } from '../types/inspection.js';
import type { TensorType } from '../types/model-description.js';
import { badData } from './source.js';

/** A sample that `skipInvalid` passes over. */
export class InvalidSample extends BitpressError {
  constructor(message: string) {
    super('bad-data', message);
  }
}

/** The lowest and highest value of an integer or bool type. */
export function integerRange(type: TensorType): [number, number] | undefined {
  if (type === 'bool') return [0, 1];
  const [, unsigned, bits] = /^(u?)int(8|16|32|64)$/.exec(type) ?? [];
  if (!bits) return undefined;
  const count = 2 ** Number(bits);
  return unsigned ? [0, count - 1] : [-count / 2, count / 2 - 1];
}

function fromFloat16(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
}

/** The values as plain numbers. */
export function numbersOf({ type, data }: NdArray): Exclude<TypedArray, BigArray> {
  if (type === 'float16') return Float32Array.from(data as Uint16Array, fromFloat16);
  if (type === 'bfloat16') {
    return new Float32Array(Uint32Array.from(data as Uint16Array, (bits) => bits << 16).buffer);
  }
  return isBig(data) ? Float64Array.from(data as BigInt64Array, Number) : data;
}

type BigArray = BigInt64Array | BigUint64Array;

const isBig = (data: TypedArray): data is BigArray =>
  data instanceof BigInt64Array || data instanceof BigUint64Array;

/** A sum of finite float32 values cannot overflow a double, and is far quicker than testing each. */
function sumOf(values: Float32Array): number {
  let sum = 0;
  let i = 0;
  for (const end = values.length - 7; i < end; i += 8) {
    const first = values[i] + values[i + 1] + (values[i + 2] + values[i + 3]);
    sum += first + (values[i + 4] + values[i + 5] + (values[i + 6] + values[i + 7]));
  }
  for (; i < values.length; i++) sum += values[i];
  return sum;
}

/** An additive mask has minus infinity where attention must not look. */
function isMask(values: Float32Array, { name, tensorName }: PortInfo): boolean {
  const mayHoldBiases = /mask|bias/i.test(name + tensorName);
  return values.every(
    (value) => value === -Infinity || (mayHoldBiases ? Number.isFinite(value) : value === 0),
  );
}

function toFloat32(array: NdArray, port: PortInfo, origin: string): NdArray {
  const values = numbersOf(array);
  const data = values instanceof Float32Array ? values : new Float32Array(values);
  if (!Number.isFinite(sumOf(data)) && !isMask(data, port)) {
    const place = data.findIndex((value) => !Number.isFinite(value));
    const beyond = Number.isFinite(values[place]) ? ', beyond float32,' : '';
    throw new InvalidSample(
      `The input '${port.name}' has the value ${values[place]}${beyond} at element ${place} of ${origin}`,
    );
  }
  return { type: 'float32', shape: array.shape, data };
}

function toInteger(array: NdArray, port: PortInfo, origin: string, [low, high]: number[]): NdArray {
  const values = numbersOf(array);
  const data = new (arrayClassOf(port.type))(values.length);
  const big = isBig(data);
  values.forEach((value, place) => {
    if (!Number.isInteger(value) || value < low || value > high) {
      const message = `The input '${port.name}' is ${port.type}, but ${origin} has the value ${value}`;
      if (Number.isFinite(value)) badData(message);
      throw new InvalidSample(message);
    }
    data[place] = big ? BigInt(value) : value;
  });
  return { type: port.type, shape: array.shape, data };
}

/** Integers stay integers. A quantized input takes its own codes, or else real values. */
export function convertFor(port: PortInfo, array: NdArray, origin: string): NdArray {
  if (array.type === port.type && port.type !== 'float32') return array;
  const isReal = /^b?float(16|32|64)$/.test(array.type) || integerRange(array.type);
  if (isReal && (port.type === 'float32' || port.scale)) return toFloat32(array, port, origin);
  if (isReal && port.type === 'float64') {
    return { ...array, type: 'float64', data: new Float64Array(numbersOf(array)) };
  }
  const range = integerRange(port.type);
  if (isReal && range) return toInteger(array, port, origin, range);
  return badData(`The input '${port.name}' is ${port.type}, but ${origin} is ${array.type}`);
}

export function extremesOf(values: Iterable<number>): [number, number] {
  let [min, max] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < min) min = value;
    if (value > max) max = value;
  }
  return [min, max];
}
