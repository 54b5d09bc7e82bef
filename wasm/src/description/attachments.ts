// Bytes cross to the engine beside the JSON, which holds their indices in their place.
import { BitpressError } from '../errors.js';
import type { NdArray } from '../types/common.js';
import type { Bytes, ModelDescription, TensorDescription } from '../types/model-description.js';
import { storedArray } from './tensor-data.js';

/** Fits in a call's argument list, and is a multiple of the three bytes that base64 groups. */
const BASE64_PIECE_BYTES = 3 << 13;

function fromBase64(text: string) {
  try {
    return Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  } catch {
    throw new BitpressError('bad-argument', `'${text.slice(0, 40)}' is not base64 text`);
  }
}

function toBase64(bytes: Uint8Array) {
  let text = '';
  for (let start = 0; start < bytes.length; start += BASE64_PIECE_BYTES) {
    const piece = bytes.subarray(start, start + BASE64_PIECE_BYTES);
    text += btoa(String.fromCharCode.apply(null, piece as unknown as number[]));
  }
  return text;
}

const BYTES_FIELDS = new Set(['bytes', 'custom', 'customOptions', 'zip']);

/** A copy in which `swap` has replaced all bytes and tensor data. */
function swapBytes(value: unknown, swap: (bytes: unknown, tensor?: object) => unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    return Array.from(value as unknown[], (item) => swapBytes(item, swap));
  }
  const swapField = (key: string, field: unknown) => {
    if (field === undefined || field === null) return undefined;
    if (key === 'data') return swap(field, value);
    if (key === 'buffers' && Array.isArray(field)) return field.map((bytes) => swap(bytes));
    return BYTES_FIELDS.has(key) ? swap(field) : swapBytes(field, swap);
  };
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key, swapField(key, field)]),
  );
}

export function detachBytes(model: ModelDescription) {
  const arrays: NdArray[] = [];
  const byteArray = (bytes: Bytes): NdArray => {
    const data = bytes instanceof Uint8Array ? bytes : fromBase64(String(bytes));
    return { type: 'uint8', shape: [data.length], data };
  };
  const description = swapBytes(model, (bytes, tensor?: TensorDescription) => {
    arrays.push(tensor?.data ? storedArray(tensor, tensor.data) : byteArray(bytes as Bytes));
    return arrays.length - 1;
  });
  return { description, arrays };
}

export function attachBytes(description: unknown, arrays: NdArray[]) {
  const textOf = (index: unknown) => toBase64(arrays[index as number]?.data as Uint8Array);
  return swapBytes(description, textOf) as ModelDescription;
}
