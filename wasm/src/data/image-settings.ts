import { shapeText } from '../arrays.js';
import { BitpressError } from '../errors.js';
import type { ImageOptions, ImageRange, ImageSettings } from '../types/data.js';
import type { PortInfo } from '../types/inspection.js';
import type { PictureOptions } from './checkpoint/pictures.js';
import { integerRange } from './convert.js';
import { declaredRange } from './generated.js';
import { checkLimit, LIMITS } from './limits.js';
import { patternOf } from './shapes.js';
import { badData } from './source.js';

type Normalization = Pick<ImageSettings, 'mean' | 'std'>;

const PRESETS: Record<ImageRange, Normalization> = {
  '0..1': { mean: [0], std: [255] },
  '-1..1': { mean: [127.5], std: [127.5] },
  '0..255': { mean: [0], std: [1] },
  imagenet: { mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375] },
};

export const IMAGE_RANGES = Object.keys(PRESETS) as ImageRange[];

export const rangeNeededText = (input: string) =>
  `The samples for '${input}' are pixels of 0 to 255, and the model does not say how it wants ` +
  `them scaled. Give the range that it was trained on with --image-range (image.range): ` +
  `${IMAGE_RANGES.join(', ')}; or --image-mean and --image-std. 0..255 leaves them as they are.`;

export interface ImagePlan extends ImageSettings {
  channels: number;
  /** Of the array that the input takes. */
  shape: number[];
}

function badOption(message: string): never {
  throw new BitpressError('bad-argument', message);
}

/** Where the height and the channels are among the input's axes. */
function findAxes(port: PortInfo, wanted: ImageOptions['layout']) {
  const pattern = patternOf(port);
  const first = pattern.length - 3;
  const isBatch = (axis: number) => port.shape[axis] === 1;
  const isChannels = (axis: number) => [1, 3].includes(port.shape[axis]);
  if (first === 0 || (first === 1 && isBatch(0))) {
    if (wanted !== 'channels-first' && isChannels(first + 2)) {
      return { layout: 'channels-last', height: first, channels: port.shape[first + 2] } as const;
    }
    if (wanted !== 'channels-last' ? isChannels(first) : first === 0 && isBatch(0)) {
      return { layout: 'channels-first', height: first + 1, channels: port.shape[first] } as const;
    }
  }
  return badData(
    `The input '${port.name}' takes ${shapeText(pattern)}, which is not the shape of ` +
      `${wanted ? `a ${wanted}` : 'an'} image with 1 or 3 channels`,
  );
}

function chooseSize(port: PortInfo, heightAxis: number, wanted: ImageOptions['size']) {
  const [height, width] = patternOf(port).slice(heightAxis);
  const [storedHeight, storedWidth] = port.shape.slice(heightAxis);
  if (!wanted) {
    if ((height < 0 && storedHeight <= 1) || (width < 0 && storedWidth <= 1)) {
      badData(`The input '${port.name}' has no fixed height and width, so give an image size`);
    }
    return { width: storedWidth, height: storedHeight };
  }
  const allows = (extent: number, value: number) => extent < 0 || extent === value;
  if (!allows(height, wanted.height) || !allows(width, wanted.width)) {
    badOption(
      `The image size ${wanted.width} x ${wanted.height} does not fit the input '${port.name}', ` +
        `which takes ${shapeText(patternOf(port))}`,
    );
  }
  return wanted;
}

/** An integer input's default is the pixels as they are, shifted for a signed type. */
function ofIntegers({ type, scale, zeroPoint = 0 }: PortInfo, [lowest, highest]: number[]) {
  if (!scale) return type === 'int8' ? { mean: [128], std: [1] } : PRESETS['0..255'];
  const codesPerLevel = (highest - lowest) / 255;
  return { mean: [(zeroPoint - lowest) / codesPerLevel], std: [1 / (scale * codesPerLevel)] };
}

/** torchvision's and Hugging Face's figures are for pixels of 0 to 1, and ours for 0 to 255. */
function refuseUnitScale(port: PortInfo, mean = [0], std = [1]) {
  const values = [...mean, ...std];
  const areFractions =
    values.every((value) => value >= 0 && value <= 1) && !values.every(Number.isInteger);
  // A plain integer input, such as one of 16 bits, may need its pixels scaled up.
  if (!areFractions || std.includes(0) || (integerRange(port.type) && !port.scale)) return;
  const inLevels = (own: number[]) =>
    own.map((value) => Number((255 * value).toPrecision(7))).join();
  badOption(
    `The images' mean ${mean.join()} and std ${std.join()} are for pixels of 0 to 1, but pixels ` +
      `here run from 0 to 255. Give --image-mean ${inLevels(mean)} and --image-std ${inLevels(std)}.`,
  );
}

function findNormalization(port: PortInfo, { range, mean, std, color }: ImageOptions) {
  if (range && (mean || std)) badOption('Give images either a range, or a mean and std');
  refuseUnitScale(port, mean, std);
  if (mean || std) return { mean: mean ?? [0], std: std ?? [1], rangeSource: 'options' } as const;
  if (range) {
    const inOrder = (values: number[]) => (color === 'bgr' ? values.toReversed() : values);
    const preset = PRESETS[range];
    return {
      mean: inOrder(preset.mean),
      std: inOrder(preset.std),
      rangeSource: 'options',
    } as const;
  }
  if (port.normalization) return { ...port.normalization, rangeSource: 'metadata' } as const;
  const codes = integerRange(port.type);
  if (codes) return { ...ofIntegers(port, codes), rangeSource: 'default' } as const;
  const [low, high] = declaredRange(port) ?? [0, 0];
  if (!(low < high)) return { ...PRESETS['0..255'], rangeSource: 'unknown' } as const;
  const levels = 255 / (high - low);
  return { mean: [0 - low * levels], std: [levels], rangeSource: 'metadata' } as const;
}

export function chooseNormalization(port: PortInfo, options: ImageOptions, channels: number) {
  const { mean, std, rangeSource } = findNormalization(port, options);
  for (const values of [mean, std]) {
    if (![1, channels].includes(values.length)) {
      badOption(`The images' mean and std need ${channels === 1 ? '1 number' : '1 or 3 numbers'}`);
    }
  }
  if (std.includes(0)) badOption("The images' std must not be 0");
  return { mean: [...mean], std: [...std], rangeSource };
}

function chooseFit({ fit, padColor }: ImageOptions): Pick<ImageSettings, 'fit' | 'padColor'> {
  if (!padColor) return { fit: fit ?? 'stretch' };
  if (fit && fit !== 'pad') badOption(`A colour to pad with needs the fit "pad", not "${fit}"`);
  if (![1, 3].includes(padColor.length) || padColor.some((level) => level < 0 || level > 255)) {
    badOption(
      `The colour to pad with must be 1 or 3 numbers from 0 to 255, not ${padColor.join()}`,
    );
  }
  return { fit: 'pad', padColor };
}

export function planImages(port: PortInfo, options: PictureOptions): ImagePlan {
  const { layout, height, channels } = findAxes(port, options.layout);
  const size = chooseSize(port, height, options.size);
  checkLimit(
    `The input '${port.name}' has`,
    size.width * size.height,
    'pixels',
    LIMITS.imagePixels,
  );
  const color = channels === 1 ? 'gray' : (options.color ?? 'rgb');
  const normalization = chooseNormalization(port, options, channels);
  const shape = port.shape.toSpliced(height, 2, size.height, size.width);
  const { keptShare } = options;
  return {
    ...chooseFit(options),
    keptShare,
    color,
    layout,
    size,
    ...normalization,
    channels,
    shape,
  };
}
