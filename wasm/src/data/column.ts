import { arrayClassOf, bytesOf } from '../arrays.js';
import type { NdArray } from '../types/common.js';
import type { PortInfo } from '../types/inspection.js';
import { convertFor } from './convert.js';
import { patternOf } from './shapes.js';
import { type BindContext, isBadData, type Series, type Source } from './source.js';

/** All of one input's samples, in its type and shape. */
export interface Column extends Series {
  /** The file that each sample is from. Absent where samples span files. */
  sourceOf?(index: number): Source;
}

/** Keeps one file open at a time, however many there are. */
function concatenate(port: PortInfo, sources: Source[], context: BindContext): Column {
  const parts = sources.map((source) => source.bind(port, context));
  let count = 0;
  const ends = parts.map((part) => (count += part.count));
  let open: Series | undefined;

  function locate(index: number) {
    let [low, high] = [0, parts.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle] > index) high = middle;
      else low = middle + 1;
    }
    return { at: low, part: parts[low], inner: index - ends[low] + parts[low].count };
  }

  return {
    count,
    image: parts.find((part) => part.image)?.image,
    async read(index) {
      const { part, inner } = locate(index);
      if (open !== part) open?.close?.();
      open = part;
      return convertFor(port, await part.read(inner), part.origin(inner));
    },
    origin(index) {
      const { part, inner } = locate(index);
      return part.origin(inner);
    },
    sourceOf: (index) => sources[locate(index).at],
    close: () => open?.close?.(),
  };
}

function inBatches(rows: Column, size: number, port: PortInfo, { warn }: BindContext): Column {
  if (rows.count % size !== 0) {
    warn({
      code: 'incomplete-batch',
      message: `The input '${port.name}' takes ${size} samples at a time, so the last ${rows.count % size} are not used.`,
    });
  }
  return {
    count: Math.floor(rows.count / size),
    image: rows.image,
    async read(index) {
      const arrays: NdArray[] = [];
      for (let row = 0; row < size; row++) arrays.push(await rows.read(index * size + row));
      const [{ type, shape, data: first }] = arrays;
      const data = new (arrayClassOf(type))(first.length * size);
      arrays.forEach((array, row) =>
        bytesOf(data).set(bytesOf(array.data), row * first.byteLength),
      );
      return { type, shape: shape.with(0, size), data };
    },
    origin: (index) => `the batch that starts at ${rows.origin(index * size)}`,
    close: rows.close,
  };
}

/** An input with a fixed batch above one also takes single samples, and groups them. */
export function bindColumn(port: PortInfo, sources: Source[], context: BindContext): Column {
  try {
    return concatenate(port, sources, context);
  } catch (error) {
    const pattern = patternOf(port);
    const canGroup = pattern.length > 1 && pattern[0] > 1 && !pattern.includes(-1);
    if (!isBadData(error) || !canGroup) throw error;
    const row = { ...port, shape: port.shape.with(0, 1), shapeSignature: undefined };
    try {
      return inBatches(concatenate(row, sources, context), pattern[0], port, context);
    } catch {
      throw error;
    }
  }
}
