import { product } from '../../lib/numbers';

/** A window of a tensor's flattened elements. */
export interface Values {
  shape: number[];
  type: string;
  start: number;
  stored: ArrayLike<number | bigint | string>;
  /** A second reading of each element, such as its real value. */
  beside?: ArrayLike<number | bigint>;
}

export const stridesOf = (shape: number[]) =>
  shape.map((_, axis) => product(shape.slice(axis + 1)));

export const positionOf = (shape: number[], flat: number) =>
  stridesOf(shape).map((stride, axis) => Math.floor(flat / stride) % shape[axis]);

export const flatIndexOf = (shape: number[], position: number[]) =>
  stridesOf(shape).reduce((flat, stride, axis) => flat + stride * position[axis], 0);

/** The first and the last axis that have more than one position: for weights, out and in. */
export function widestAxes(shape: number[]): { rows: number; columns: number } {
  const rows = Math.max(
    0,
    shape.findIndex((extent) => extent > 1),
  );
  const columns = shape.findLastIndex((extent) => extent > 1);
  return { rows, columns: columns > rows ? columns : -1 };
}

export const numbersPerElement = (type: string) => (type.startsWith('complex') ? 2 : 1);
