// NumPy's .npy, read one sample at a time, and raw .bin files.
import { arrayClassOf, elementCount, shapeText } from '../arrays.js';
import type { TypedArray } from '../types/common.js';
import type { TensorType } from '../types/model-description.js';
import type { Reader } from '../worker/reader.js';
import { arraySource, type LazyArray } from './array-source.js';
import { checkLimit, LIMITS } from './limits.js';
import { badData, type DataFile, readRange, type Source, withReader } from './source.js';

const MAGIC_BYTES = 8;
const LONGEST_HEADER_BYTES = 2 ** 16;
const HIGHEST_RANK = 32;

export const NPY_TYPES = new Map(
  Object.entries<TensorType>({
    b1: 'bool',
    i1: 'int8',
    i2: 'int16',
    i4: 'int32',
    i8: 'int64',
    u1: 'uint8',
    u2: 'uint16',
    u4: 'uint32',
    u8: 'uint64',
    f2: 'float16',
    f4: 'float32',
    f8: 'float64',
    c8: 'complex64',
    c16: 'complex128',
  }),
);

interface Layout {
  type: TensorType;
  shape: number[];
  offset: number;
  bigEndian?: boolean;
  fortranOrder?: boolean;
}

export const refusePickle = (name: string): never =>
  badData(
    `'${name}' holds pickled Python objects, which are not safe to load. Save plain arrays: ` +
      `np.save(path, np.stack(samples).astype('float32')), or np.savez(path, input_name=array).`,
  );

const elementBytes = (type: TensorType) =>
  arrayClassOf(type).BYTES_PER_ELEMENT * (type.startsWith('complex') ? 2 : 1);

function parseHeader(reader: Reader, name: string): Layout {
  const start = new DataView(readRange(reader, 0, MAGIC_BYTES + 4, name).buffer);
  const isFirstVersion = start.getUint8(6) === 1;
  const length = isFirstVersion ? start.getUint16(8, true) : start.getUint32(8, true);
  checkLimit(`The header of '${name}' has`, length, 'bytes', LONGEST_HEADER_BYTES);
  const textStart = MAGIC_BYTES + (isFirstVersion ? 2 : 4);
  const header = new TextDecoder().decode(readRange(reader, textStart, length, name));

  if (/['"]descr['"]\s*:\s*\[/.test(header)) {
    badData(`'${name}' is a structured array. Save its fields as plain arrays with np.savez.`);
  }
  const [, order, code] = /['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]+)['"]/.exec(header) ?? [];
  const extents = /['"]shape['"]\s*:\s*\(([\d\sL,]*)\)/.exec(header)?.[1];
  if (!code || extents === undefined) badData(`The .npy header of '${name}' is damaged`);
  if (code.startsWith('O')) refusePickle(name);
  const shape = (extents.match(/\d+/g) ?? []).map(Number);
  checkLimit(`'${name}' has`, shape.length, 'axes', HIGHEST_RANK);
  return {
    type:
      NPY_TYPES.get(code) ??
      badData(`'${name}' has the NumPy type '${code}'. Convert it with .astype('float32').`),
    shape,
    offset: textStart + length,
    bigEndian: order === '>',
    fortranOrder: /['"]fortran_order['"]\s*:\s*True/.test(header),
  };
}

function readValues(reader: Reader, layout: Layout, start: number, count: number, name: string) {
  const size = elementBytes(layout.type);
  checkLimit(`One sample of '${name}' has`, count * size, 'bytes', LIMITS.sampleBytes);
  const bytes = readRange(reader, layout.offset + start * size, count * size, name);
  const Values = arrayClassOf(layout.type);
  const width = Values.BYTES_PER_ELEMENT;
  for (let at = 0; layout.bigEndian && at < bytes.length; at += width) {
    bytes.subarray(at, at + width).reverse();
  }
  return new Values(bytes.buffer);
}

/** Row-major elements out of an array whose first axis runs fastest. */
function gatherRowMajor(all: TypedArray, { type, shape }: Layout, start: number, count: number) {
  const parts = type.startsWith('complex') ? 2 : 1;
  const values = new (arrayClassOf(type))(count * parts);
  for (let element = 0; element < count; element++) {
    let rest = start + element;
    let stored = 0;
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      stored = stored * shape[axis] + (rest % shape[axis]);
      rest = Math.floor(rest / shape[axis]);
    }
    for (let part = 0; part < parts; part++) {
      values[element * parts + part] = all[stored * parts + part];
    }
  }
  return values;
}

function storedArray(file: DataFile, layout: Layout): LazyArray {
  const { type, shape } = layout;
  let reader: Reader | undefined;
  let all: TypedArray | undefined;
  return {
    type,
    shape,
    read(start, count) {
      reader ??= file.open();
      if (!layout.fortranOrder) {
        return { type, data: readValues(reader, layout, start, count, file.name) };
      }
      all ??= readValues(reader, layout, 0, elementCount(shape), file.name);
      return { type, data: gatherRowMajor(all, layout, start, count) };
    },
    close() {
      reader?.close?.();
      reader = all = undefined;
    },
  };
}

/** `place` is the .npz and the key, for one of its members. */
export function npySource(file: DataFile, place = { file, key: [] as string[] }): Source {
  const layout = withReader(file, (reader) => {
    const parsed = parseHeader(reader, file.name);
    const bytes = elementCount(parsed.shape) * elementBytes(parsed.type);
    if (parsed.offset + bytes > reader.size) {
      badData(
        `'${file.name}' is cut short: its shape ${shapeText(parsed.shape)} needs ` +
          `${parsed.offset + bytes} bytes, but it ends at ${reader.size}`,
      );
    }
    if (parsed.fortranOrder) {
      const subject = `'${file.name}' is in Fortran order (np.ascontiguousarray changes that) and has`;
      checkLimit(subject, bytes, 'bytes', LIMITS.wholeFileBytes);
    }
    return parsed;
  });
  return arraySource({ ...place, kind: 'array' }, storedArray(file, layout));
}

const PROBED_BYTES = 2 ** 13;

/** Read as float32, a double's lower half is noise of any size, or zero where it is a whole number. */
function looksLikeFloat64(reader: Reader, name: string): boolean {
  if (reader.size % 8 !== 0) return false;
  const { buffer } = readRange(reader, 0, Math.min(reader.size, PROBED_BYTES), name);
  const isPlain = (value: number) =>
    value === 0 || (Math.abs(value) > 1e-15 && Math.abs(value) < 1e15);
  const doubles = new Float64Array(buffer);
  const lower = new Float32Array(buffer).filter((_, at) => at % 2 === 0);
  if (!doubles.every(isPlain)) return false;
  if (lower.filter((value) => !isPlain(value)).length > lower.length / 8) return true;
  return (
    lower.every((value) => value === 0) &&
    doubles.every(Number.isInteger) &&
    new Set(doubles).size > 3
  );
}

/** Whole samples in the input's own type, little-endian, one after another. */
export function rawSource(file: DataFile): Source {
  const place = { file, key: [], kind: 'array' as const };
  return {
    ...place,
    bind(port, context) {
      const size = withReader(file, (reader) => reader.size);
      const sampleBytes = elementCount(port.shape) * elementBytes(port.type);
      if (
        port.type === 'float32' &&
        withReader(file, (reader) => looksLikeFloat64(reader, file.name))
      ) {
        badData(
          `'${file.name}' holds float64 values, but the input '${port.name}' takes float32. ` +
            "Save it with .astype('float32').tofile(path), or as .npy.",
        );
      }
      if (size % sampleBytes !== 0) {
        badData(
          `'${file.name}' has ${size} bytes, which is no multiple of the ${sampleBytes} that the ` +
            `input '${port.name}' takes as ${port.type} ${shapeText(port.shape)}`,
        );
      }
      const layout = { type: port.type, shape: [size / sampleBytes, ...port.shape], offset: 0 };
      return arraySource(place, storedArray(file, layout)).bind(port, context);
    },
  };
}
