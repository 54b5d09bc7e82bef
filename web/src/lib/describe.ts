import type {
  ImageRange,
  Inspection,
  InterfaceType,
  QuantizationInfo,
  RuntimeName,
} from 'bitpress';
import type { Choice } from '../ui/choice';
import { formatCount, formatNumber } from './format';

export function describeQuantization(quantization: QuantizationInfo): string {
  const { granularity, count, axis, blockSize, scale = 0, zeroPoint } = quantization;
  if (granularity === 'tensor') return `scale ${formatNumber(scale)}, zero ${zeroPoint}`;
  if (granularity === 'channel') return `${formatCount(count)} scales on axis ${axis}`;
  return granularity === 'block' ? `blocks of ${blockSize}` : 'custom';
}

export const PRECISION_NAMES: Record<Inspection['precision'], string> = {
  float: 'Float',
  'quantized-weights': 'Quantized weights',
  mixed: 'Partly quantized',
  quantized: 'Quantized',
};

export const RUNTIME_NAMES: Record<RuntimeName, string> = {
  litert: 'LiteRT',
  gpu: 'GPU',
  micro: 'TFLite Micro',
  'ethos-u55': 'Ethos-U55',
  'ethos-u65': 'Ethos-U65',
  'ethos-u85': 'Ethos-U85',
};

export const INTERFACE_TYPES = (['float32', 'int8', 'uint8', 'int16'] as const).map(
  (type): Choice<InterfaceType> => [type, type],
);

export const PIXEL_RANGES: Choice<ImageRange>[] = [
  ['0..1', '0 to 1'],
  ['-1..1', '-1 to 1'],
  ['0..255', '0 to 255'],
  ['imagenet', 'ImageNet'],
];

export const FORM_NAMES = { decode: 'DECODE operator', metadata: 'COMPRESSION_METADATA' };
