// Outputs as people would look at them.
import type { NdArray } from 'bitpress';
import { clamp, product, upTo } from './numbers';

const SHORTEST_SIDE = 8;
const GOLDEN_ANGLE = 2.39996;

export type Values = ArrayLike<number>;

export const numbersOf = ({ data }: NdArray): Values =>
  data instanceof Float32Array ? data : Array.from(data as ArrayLike<number | bigint>, Number);

export interface Picture {
  width: number;
  height: number;
  rgba: Uint8ClampedArray<ArrayBuffer>;
}

export function indexOfBest(count: number, scoreAt: (index: number) => number): number {
  let best = 0;
  for (let index = 1; index < count; index++) if (scoreAt(index) > scoreAt(best)) best = index;
  return best;
}

/** Height, width and channels, where a shape is that of a picture or of a score for each pixel. */
function layoutOf(shape: number[]) {
  if (shape.length < 3 || shape.length > 4 || shape[0] !== 1) return undefined;
  if (shape.length === 3 && shape[1] > 4 * shape[2]) return undefined;
  const [first, second, third = 1] = shape.slice(1);
  const isChannelsFirst = shape.length === 4 && (second === third ? first !== second : first <= 3);
  const [height, width, channels] = isChannelsFirst
    ? [second, third, first]
    : [first, second, third];
  if (Math.min(height, width) < SHORTEST_SIDE) return undefined;
  const at = (pixel: number, channel: number) =>
    isChannelsFirst ? channel * height * width + pixel : pixel * channels + channel;
  return { height, width, channels, at };
}

const colorOfClass = (index: number) =>
  upTo(3).map((part) => 150 + 100 * Math.cos(index * GOLDEN_ANGLE + 2.1 * part));

/**
 * Both outputs on the first one's scale: as they are, or as a mask of each pixel's class, which is
 * given by its index or by a score for each class. Class 0, the background, is transparent.
 */
export function picturesOf(
  shape: number[],
  outputs: Values[],
  isMask: boolean,
): Picture[] | undefined {
  const layout = layoutOf(shape);
  if (!layout || (!isMask && layout.channels !== 1 && layout.channels !== 3)) return undefined;
  const { width, height, channels, at } = layout;
  const [reference] = outputs;
  const low = reference[indexOfBest(product(shape), (index) => -reference[index])];
  const high = reference[indexOfBest(product(shape), (index) => reference[index])];
  const palette: number[][] = [];
  return outputs.map((values) => {
    const rgba = new Uint8ClampedArray(4 * width * height).fill(255);
    for (let pixel = 0; pixel < width * height; pixel++) {
      const scoreAt = (channel: number) => values[at(pixel, channel)];
      const best = !isMask
        ? undefined
        : channels > 1
          ? indexOfBest(channels, scoreAt)
          : Math.round(scoreAt(0));
      const color = best !== undefined && (palette[best] ??= colorOfClass(best));
      if (best === 0) rgba[4 * pixel + 3] = 0;
      for (let part = 0; part < 3; part++) {
        rgba[4 * pixel + part] = color
          ? color[part]
          : (255 * (values[at(pixel, part % channels)] - low)) / (high - low || 1);
      }
    }
    return { width, height, rgba };
  });
}

/** The positions of a stretch of at most `most` values around the largest difference. */
export function stretchOf([reference, result]: Values[], most: number): number[] {
  const { length } = reference;
  const worst = indexOfBest(length, (index) => Math.abs(reference[index] - result[index]));
  const start = clamp(worst - most / 2, 0, Math.max(0, length - most));
  return upTo(Math.min(most, length)).map((offset) => start + offset);
}
