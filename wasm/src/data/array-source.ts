import { elementCount } from '../arrays.js';
import type { NdArray } from '../types/common.js';
import { applyFit, type FitOptions, fitShape, transposedWarning } from './shapes.js';
import { type Source, titleOf } from './source.js';

/** An array whose values are read as they are needed. */
export interface LazyArray {
  type: NdArray['type'];
  shape: number[];
  /** `count` elements in row-major order, from the element `start`. */
  read(start: number, count: number): Omit<NdArray, 'shape'>;
  close?(): void;
}

export interface ArraySourceOptions extends FitOptions {
  /** Replaces "sample 7" in messages. */
  rowName?(row: number): string;
}

export function inMemory({ type, shape, data }: NdArray): LazyArray {
  const valuesPerElement = type.startsWith('complex') ? 2 : 1;
  return {
    type,
    shape,
    read: (start, count) => ({
      type,
      data: data.subarray(start * valuesPerElement, (start + count) * valuesPerElement),
    }),
  };
}

export function arraySource(
  place: Pick<Source, 'file' | 'key' | 'kind'>,
  array: LazyArray,
  options: ArraySourceOptions = {},
): Source {
  const title = titleOf(place);
  const { rowName = (row) => `sample ${row}` } = options;
  return {
    ...place,
    type: array.type,
    bind(port, { warn }) {
      const fit = fitShape(array.shape, port, title, options);
      if (fit.transposeRows) warn(transposedWarning(port));
      const elements = elementCount(fit.shape);
      const isStack = fit.count > 1 || array.shape[0] === 1;
      return {
        count: elements === 0 ? 0 : fit.count,
        read: (index) => applyFit(array.read(index * elements, elements), fit),
        origin: (index) => (isStack && !options.single ? `${rowName(index)} of ${title}` : title),
        close: array.close,
      };
    },
    whole() {
      try {
        return { shape: array.shape, ...array.read(0, elementCount(array.shape)) };
      } finally {
        array.close?.();
      }
    },
  };
}
