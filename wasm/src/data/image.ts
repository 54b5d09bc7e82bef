// Only decoding differs between Node and browsers. All that follows it is here.
import { BitpressError, messageOf } from '../errors.js';
import type { NdArray } from '../types/common.js';
import type { ImageSettings } from '../types/data.js';
import type { Pixels } from '../worker/reader.js';
import { pictureOptions } from './checkpoint/pictures.js';
import { integerRange, InvalidSample, numbersOf } from './convert.js';
import { foreignByContent } from './forms.js';
import { type ImagePlan, planImages } from './image-settings.js';
import { resample } from './resample.js';
import { type DataFile, readWhole, type Source } from './source.js';

const LUMA = [0.299, 0.587, 0.114];

/** RGB values at the input's size. */
function fitImage(
  image: Pixels,
  { fit, size, padColor = [0], keptShare = 1 }: ImageSettings,
): Float32Array {
  const whole = { left: 0, top: 0, width: image.width, height: image.height };
  const scales = [size.width / image.width, size.height / image.height];
  if (fit !== 'pad') {
    const cropped = [size.width, size.height].map((side) => side / Math.max(...scales));
    const sides = fit === 'crop' ? cropped : [image.width, image.height];
    const [width, height] = sides.map((side) => side * keptShare);
    const middle = { left: (image.width - width) / 2, top: (image.height - height) / 2 };
    return resample(image, { ...middle, width, height }, size.width, size.height);
  }
  const [width, height] = [image.width, image.height].map((side) =>
    Math.max(Math.round(side * Math.min(...scales)), 1),
  );
  const inner = resample(image, whole, width, height);
  const padded = new Float32Array(size.width * size.height * 3).map(
    (_, at) => padColor[at % padColor.length],
  );
  const corner = ((size.height - height) >> 1) * size.width + ((size.width - width) >> 1);
  for (let y = 0; y < height; y++) {
    padded.set(inner.subarray(y * width * 3, (y + 1) * width * 3), (corner + y * size.width) * 3);
  }
  return padded;
}

/** For each channel of the input: where its values lie, and how they are scaled. */
function channelsOf({ layout, size, color, mean, std }: ImageSettings, count: number) {
  const isLast = layout === 'channels-last';
  return Array.from({ length: count }, (_, channel) => ({
    start: isLast ? channel : channel * size.width * size.height,
    stride: isLast ? count : 1,
    rgbChannel: color === 'bgr' ? 2 - channel : channel,
    mean: mean[channel % mean.length],
    std: std[channel % std.length],
  }));
}

function toInput(image: Pixels, plan: ImagePlan): Float32Array {
  const rgb = fitImage(image, plan);
  const pixels = rgb.length / 3;
  const values = new Float32Array(pixels * plan.channels);
  const isGray = plan.color === 'gray';
  for (const { start, stride, rgbChannel, mean, std } of channelsOf(plan, plan.channels)) {
    for (let pixel = 0, at = 0; pixel < pixels; pixel++, at += 3) {
      const level = isGray
        ? LUMA[0] * rgb[at] + LUMA[1] * rgb[at + 1] + LUMA[2] * rgb[at + 2]
        : rgb[at + rgbChannel];
      values[start + pixel * stride] = (level - mean) / std;
    }
  }
  return values;
}

/** The inverse of preprocessing, for a preview. BGR shows with red and blue swapped. */
export function toRgba(input: NdArray, settings: ImageSettings) {
  const values = numbersOf(input);
  const pixels = settings.size.width * settings.size.height;
  const channels = channelsOf(settings, values.length / pixels);
  const rgba = new Uint8ClampedArray(pixels * 4).fill(255);
  for (let shown = 0; shown < 3; shown++) {
    const { start, stride, mean, std } = channels[shown % channels.length];
    for (let pixel = 0; pixel < pixels; pixel++) {
      rgba[pixel * 4 + shown] = values[start + pixel * stride] * std + mean;
    }
  }
  return rgba;
}

export function imageSource(file: DataFile): Source {
  return {
    file,
    key: [],
    kind: 'image',
    bind(port, context) {
      const { host } = context;
      const plan = planImages(port, pictureOptions(port, context));
      const { fit, padColor, keptShare, color, layout, size, mean, std, rangeSource } = plan;
      const takesIntegers = !port.scale && integerRange(port.type);
      return {
        count: 1,
        image: {
          fit,
          ...(padColor && { padColor }),
          ...(keptShare && { keptShare }),
          color,
          layout,
          size,
          mean,
          std,
          rangeSource,
        },
        origin: () => `'${file.name}'`,
        async read() {
          const bytes = readWhole(file);
          const pixels = await host.decodeImage(bytes).catch((error) => {
            if (error instanceof BitpressError) throw error;
            const cause = messageOf(error).split('\n')[0];
            throw new InvalidSample(
              foreignByContent(file.name, String.fromCharCode(...bytes.subarray(0, 16))) ??
                `'${file.name}' cannot be decoded as an image (${cause})`,
            );
          });
          const data = toInput(pixels, plan);
          const shape = plan.shape;
          return { type: 'float32', shape, data: takesIntegers ? data.map(Math.round) : data };
        },
      };
    },
  };
}
