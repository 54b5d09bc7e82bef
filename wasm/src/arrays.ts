import type { NdArray, TypedArray } from './types/common.js';
import type { TensorType } from './types/model-description.js';

interface TypedArrayClass {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): TypedArray;
}

const CLASSES: Partial<Record<TensorType, TypedArrayClass>> = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  complex64: Float32Array,
  complex128: Float64Array,
};

export const arrayClassOf = (type: TensorType): TypedArrayClass => CLASSES[type] ?? Uint8Array;

export const bytesOf = (view: ArrayBufferView) =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

export const elementCount = (shape: readonly number[]) =>
  shape.reduce((count, extent) => count * extent, 1);

export const shapeText = (shape: readonly number[]) => `[${shape.join(', ')}]`;

export const typeOfArray = (data: TypedArray) =>
  (Object.keys(CLASSES) as TensorType[]).find((type) => data instanceof arrayClassOf(type)) ??
  'uint8';

/** What is wrong with an array of the caller's, to follow its name in a message. */
export function arrayFault({ type, shape, data }: NdArray): string | undefined {
  if (!shape.every((extent) => Number.isInteger(extent) && extent >= 0)) {
    return `has the shape ${shapeText(shape)}`;
  }
  if (arrayClassOf(type) !== arrayClassOf(typeOfArray(data))) {
    return `is of type '${type}', but its data is a ${data.constructor.name}`;
  }
  const needed = elementCount(shape) * (type.startsWith('complex') ? 2 : 1);
  if (type === 'string' || data.length === needed) return undefined;
  return `has ${data.length} values, but its shape ${shapeText(shape)} needs ${needed}`;
}

/** Not `view.slice()`, which for Node's Buffer shares the memory. */
export const copyOf = <View extends TypedArray>(view: View) =>
  (view instanceof Uint8Array ? new Uint8Array(view) : view.slice()) as View;

/** Posting a view to a worker copies its whole buffer, so a part of one is copied out first. */
export const withOwnBuffer = <View extends TypedArray>(view: View) =>
  view.byteLength === view.buffer.byteLength ? view : copyOf(view);
