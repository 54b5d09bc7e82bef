// Data past one of these is refused at once. docs/limits.md lists them.
import { BitpressError } from '../errors.js';

export const LIMITS = {
  unpackedZipBytes: 2 ** 35,
  zipEntries: 1_000_000,
  zipNesting: 3,
  /** A file that is read whole: JSON, labels, an image, or an array in Fortran order. */
  wholeFileBytes: 500 * 2 ** 20,
  tableRowBytes: 2 ** 26,
  sampleBytes: 2 ** 31 - 1024,
  imagePixels: 2 ** 27,
  jsonNesting: 64,
  randomSamples: 1_000_000,
};

/** For decoders, whose errors mark one picture as invalid and so can be skipped. */
export function checkPixels(width: number, height: number) {
  if (width * height <= LIMITS.imagePixels) return;
  throw new Error(
    `it has ${width} x ${height} = ${width * height} pixels; the limit is ${LIMITS.imagePixels}`,
  );
}

/** `subject` ends so that the amount follows: "'a.zip' unpacks to". */
export function checkLimit(subject: string, amount: number, unit: string, limit: number) {
  if (amount > limit) {
    throw new BitpressError('limit', `${subject} ${amount} ${unit}; the limit is ${limit}`);
  }
}
