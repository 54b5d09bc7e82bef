// A tensor's `data` as an array that the engine can store.
import { arrayClassOf, elementCount, shapeText } from '../arrays.js';
import { BitpressError } from '../errors.js';
import type { NdArray, TypedArray } from '../types/common.js';
import type { TensorDescription, TensorType } from '../types/model-description.js';

type Values = NonNullable<TensorDescription['data']>;

/** Types that cross in a wider one, and are packed by the engine. */
const CARRIERS: Partial<Record<TensorType, TensorType>> = {
  int2: 'int8',
  int4: 'int8',
  uint4: 'int8',
  float16: 'float32',
  bfloat16: 'float32',
};

function refuse({ name }: TensorDescription, fault: string): never {
  throw new BitpressError('bad-argument', `The data of tensor '${name ?? ''}' ${fault}`);
}

/** A count, the offset of each string and of the end, then the bytes. */
function stringBytes(values: Values) {
  const strings = Array.from(values as string[], (text) => new TextEncoder().encode(text));
  const header = new Int32Array(strings.length + 2);
  let end = header.byteLength;
  header.set([strings.length, end, ...strings.map(({ length }) => (end += length))]);
  const bytes = new Uint8Array(end);
  bytes.set(new Uint8Array(header.buffer));
  strings.forEach((text, index) => bytes.set(text, header[index + 1]));
  return bytes;
}

function checkIntegers(tensor: TensorDescription, type: TensorType, values: Values) {
  const [, unsigned, bits] = /^(u?)int(\d+)$/.exec(type) ?? [];
  if (bits === undefined) return;
  const lowest = unsigned ? 0 : -(2 ** (Number(bits) - 1));
  const beyond = lowest + 2 ** Number(bits);
  for (const value of values as Iterable<number | bigint>) {
    if (!Number.isInteger(Number(value)) || value < lowest || value >= beyond) {
      refuse(tensor, `holds ${value}, which does not fit ${type}`);
    }
  }
}

function converted(values: Values, type: TensorType): TypedArray {
  const array = new (arrayClassOf(type))(values.length);
  const convert = type.endsWith('int64') ? BigInt : Number;
  for (let i = 0; i < values.length; i++) array[i] = convert(values[i] as number);
  return array;
}

export function storedArray(tensor: TensorDescription, values: Values): NdArray {
  const { type = 'float32', shape = [] } = tensor;
  const perElement = type.startsWith('complex') ? 2 : 1;
  const needed = elementCount(shape) * perElement;
  if (values.length !== needed && !tensor.sparsity) {
    refuse(tensor, `has ${values.length} values, but shape ${shapeText(shape)} needs ${needed}`);
  }
  const flat = [values.length / perElement];
  if (type === 'string') return { type, shape: flat, data: stringBytes(values) };
  if (type.startsWith('float8') && !(values instanceof Uint8Array)) {
    refuse(tensor, `must be the bits of its ${type} values, in a Uint8Array`);
  }
  const carrier = CARRIERS[type];
  if (values instanceof arrayClassOf(type) && carrier !== 'int8')
    return { type, shape: flat, data: values };
  checkIntegers(tensor, type, values);
  return { type: carrier ?? type, shape: flat, data: converted(values, carrier ?? type) };
}
