import type { TypedArray } from './types/common.js';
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

/** Posting a view to a worker copies its whole buffer, so a part of one is copied out first. */
export function withOwnBuffer<View extends TypedArray>(view: View): View {
  if (view.byteLength === view.buffer.byteLength) return view;
  // Not view.slice(), which for Node's Buffer shares the memory.
  return Uint8Array.prototype.slice.call(view) as View;
}
