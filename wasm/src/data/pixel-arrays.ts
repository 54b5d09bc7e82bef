// Arrays and tables that hold an image's levels of 0 to 255, which are scaled as pictures are.
import { elementCount } from '../arrays.js';
import type { NdArray } from '../types/common.js';
import type { ImageSettings } from '../types/data.js';
import type { PortInfo } from '../types/inspection.js';
import { pictureOptions } from './checkpoint/pictures.js';
import { bindColumn } from './column.js';
import { extremesOf, InvalidSample, numbersOf } from './convert.js';
import { chooseNormalization } from './image-settings.js';
import { patternOf } from './shapes.js';
import type { BindContext, Source } from './source.js';

const SAMPLES_TO_PROBE = 16;

/** Below these, an input is more likely a window of features. A flat one is MNIST's size or more. */
const LEAST_SIDE = { withChannels: 4, plain: 8, flat: 28 };

interface Geometry extends Pick<ImageSettings, 'layout' | 'size'> {
  channels: number;
}

function geometryOf(shape: number[], wanted?: ImageSettings['layout']): Geometry | undefined {
  const image = (layout: Geometry['layout'], [height, width]: number[], channels: number) =>
    [1, 3].includes(channels) && Math.min(height, width) >= LEAST_SIDE.withChannels
      ? { layout, size: { width, height }, channels }
      : undefined;
  const [a, b, c] = shape.slice(-3);
  if (shape.length === 2) {
    const channels = [1, 3].find((count) => Number.isInteger(Math.sqrt(b / count))) ?? 0;
    const side = Math.sqrt(b / channels);
    return side >= LEAST_SIDE.flat ? image('channels-last', [side, side], channels) : undefined;
  }
  if (shape.length < 2) return undefined;
  const last = image('channels-last', [a, b], c);
  if (last && wanted !== 'channels-first') return last;
  if (shape.length === 3 && a !== 3) {
    return Math.min(b, c) >= LEAST_SIDE.plain ? image('channels-first', [b, c], 1) : last;
  }
  return image('channels-first', [b, c], a) ?? last;
}

/** A dynamic height or width counts as large enough. */
export const takesFloatImages = (port: PortInfo) =>
  port.type === 'float32' &&
  geometryOf(
    patternOf(port).map((extent, axis) => (extent < 0 && axis > 0 ? LEAST_SIDE.plain : extent)),
  ) !== undefined;

export const isIntegerType = (type = '') => /^u?int/.test(type);

/** Zeros and ones alone are a mask. */
export function areLevels(samples: NdArray[]): boolean {
  const values = samples.map(numbersOf);
  const [min, max] = extremesOf(values.flatMap(extremesOf));
  return min >= 0 && max > 1 && max <= 255 && values.every((own) => own.every(Number.isInteger));
}

export function settingsForLevels(port: PortInfo, shape: number[], context: BindContext) {
  const image = pictureOptions(port, context);
  const geometry = geometryOf(shape, image.layout);
  if (!geometry) return undefined;
  const { layout, size, channels } = geometry;
  const color = channels === 1 ? 'gray' : 'rgb';
  const normalization = chooseNormalization(port, image, channels);
  return { fit: 'stretch', color, layout, size, ...normalization } satisfies ImageSettings;
}

export function scaleLevels(array: NdArray, { layout, mean, std }: ImageSettings): NdArray {
  const geometry = geometryOf(array.shape, layout);
  const { width = 1, height = 1 } = geometry?.size ?? {};
  const run = layout === 'channels-last' ? 1 : width * height;
  const levels = numbersOf(array);
  const data = new Float32Array(elementCount(array.shape));
  for (let at = 0; at < data.length; at++) {
    const channel = Math.floor(at / run);
    data[at] = (levels[at] - mean[channel % mean.length]) / std[channel % std.length];
  }
  return { type: 'float32', shape: array.shape, data };
}

async function firstSamples(port: PortInfo, sources: Source[], context: BindContext) {
  const column = bindColumn(port, sources, { ...context, warn() {} });
  const samples: NdArray[] = [];
  try {
    for (let index = 0; index < Math.min(column.count, SAMPLES_TO_PROBE); index++) {
      try {
        samples.push(await column.read(index));
      } catch (error) {
        if (!(error instanceof InvalidSample)) throw error;
      }
    }
  } finally {
    column.close?.();
  }
  return samples;
}

/**
 * Float arrays stay as they are. The others are judged together, by their first samples, so that
 * one black image among many is scaled like the rest.
 */
export async function scalePixelArrays(port: PortInfo, sources: Source[], context: BindContext) {
  const mayHoldLevels = ({ kind, type }: Source) => kind === 'table' || isIntegerType(type);
  const candidates = sources.filter(mayHoldLevels);
  if (candidates.length === 0 || !takesFloatImages(port)) return sources;
  const samples = await firstSamples(port, candidates, context);
  const image = areLevels(samples) && settingsForLevels(port, samples[0].shape, context);
  if (!image) return sources;
  const scaled = (source: Source): Source => ({
    ...source,
    bind(...to) {
      const series = source.bind(...to);
      return {
        ...series,
        image,
        read: async (index) => scaleLevels(await series.read(index), image),
      };
    },
  });
  return sources.map((source) => (mayHoldLevels(source) ? scaled(source) : source));
}
