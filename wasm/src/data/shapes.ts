// Decides how an array's axes line up with an input's. Elements keep their order unless the
// channel axis is moved, so nothing is ever merely reshaped.
import { arrayClassOf, elementCount, shapeText } from '../arrays.js';
import type { NdArray, Warning } from '../types/common.js';
import type { PortInfo } from '../types/inspection.js';
import { badData } from './source.js';

const DYNAMIC = -1;

export interface Fit {
  /** How many samples the array holds. */
  count: number;
  /** Of one sample, as the input takes it. */
  shape: number[];
  /** Set when a sample, seen as a matrix with this many rows, must be transposed. */
  transposeRows?: number;
}

export const patternOf = (port: PortInfo) => port.shapeSignature ?? port.shape;

const fits = (shape: number[], pattern: number[]) =>
  shape.length === pattern.length &&
  pattern.every((extent, axis) => extent === shape[axis] || extent === DYNAMIC);

const withoutOnes = (shape: number[]) => shape.filter((extent) => extent !== 1);

const hasFreeBatch = (pattern: number[]) => pattern[0] === 1 || pattern[0] === DYNAMIC;

/** The input's shape for a sample that differs from it at most by axes of one. */
function align(shape: number[], pattern: number[]): number[] | undefined {
  if (fits(shape, pattern)) return shape;
  if (hasFreeBatch(pattern) && fits([1, ...shape], pattern)) return [1, ...shape];
  const single = hasFreeBatch(pattern) ? [1, ...pattern.slice(1)] : pattern;
  const extents = withoutOnes(shape);
  if (!fits(extents, withoutOnes(single))) return undefined;
  let next = 0;
  return single.map((extent) => (extent === 1 ? 1 : extents[next++]));
}

function alignTransposed(shape: number[], pattern: number[]): Omit<Fit, 'count'> | undefined {
  const batch = hasFreeBatch(pattern) ? [1] : [];
  const rank = pattern.length - batch.length;
  const own = shape.length === rank + 1 && shape[0] === 1 ? shape.slice(1) : shape;
  if (own.length !== rank || rank < 2 || (batch.length === 0 && rank !== 3)) return undefined;
  // Moves the first axis to the end, or the last to the front.
  const readings = [...new Set([1, rank - 1])]
    .map((split) => ({
      shape: [...batch, ...own.slice(split), ...own.slice(0, split)],
      transposeRows: elementCount(own.slice(0, split)),
    }))
    .filter((reading) => fits(reading.shape, pattern));
  return readings.length === 1 ? readings[0] : undefined;
}

export interface FitOptions {
  /** The array is one sample, where a file may hold one or a stack. */
  single?: boolean;
  /** The form has no shapes, so a row with the right count of values is a sample. */
  flat?: boolean;
}

/** `title` names the array for the refusal, which gives both shapes. */
export function fitShape(shape: number[], port: PortInfo, title: string, how: FitOptions): Fit {
  const pattern = patternOf(port);
  const readings = [{ count: 1, shape }];
  if (!how.single && shape.length > 0) readings.unshift({ count: shape[0], shape: shape.slice(1) });

  for (const reading of readings) {
    const aligned = align(reading.shape, pattern);
    if (aligned) return { count: reading.count, shape: aligned };
  }
  for (const reading of how.flat ? readings : []) {
    const isRow = withoutOnes(reading.shape).length <= 1;
    if (isRow && elementCount(reading.shape) === elementCount(port.shape)) {
      return { count: reading.count, shape: port.shape };
    }
  }
  for (const reading of readings) {
    const transposed = alignTransposed(reading.shape, pattern);
    if (transposed) return { count: reading.count, ...transposed };
  }
  if (shape[0] === 0) return { count: 0, shape: port.shape };
  const values = how.flat ? `, which is ${elementCount(port.shape)} values a sample` : '';
  return badData(
    `The shape of ${title} is ${shapeText(shape)}, but the input '${port.name}' takes ` +
      `${shapeText(pattern)}${values}`,
  );
}

export const transposedWarning = (port: PortInfo): Warning => ({
  code: 'data-transposed',
  message:
    `The channel axis of the data was moved to fit the input '${port.name}', which takes ` +
    `${shapeText(patternOf(port))}.`,
});

/** One sample's values, in the input's shape. */
export function applyFit({ type, data }: Omit<NdArray, 'shape'>, fit: Fit): NdArray {
  const rows = fit.transposeRows;
  if (!rows) return { type, shape: fit.shape, data };
  const columns = data.length / rows;
  const moved = new (arrayClassOf(type))(data.length);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      moved[column * rows + row] = data[row * columns + column];
    }
  }
  return { type, shape: fit.shape, data: moved };
}
