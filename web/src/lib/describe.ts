import type { Inspection, QuantizationInfo } from 'bitpress';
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

export const FORM_NAMES = { decode: 'DECODE operator', metadata: 'COMPRESSION_METADATA' };
