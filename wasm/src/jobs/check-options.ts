import { BitpressError } from '../errors.js';

interface Bounds {
  lowest: number;
  highest?: number;
  whole?: boolean;
}

export function checkNumber<Options>(
  options: Options,
  name: keyof Options & string,
  bounds: Bounds,
) {
  const value = options[name];
  const { lowest, highest = Infinity, whole } = bounds;
  if (value === undefined) return;
  const isNumber = typeof value === 'number' && Number.isFinite(value);
  if (isNumber && value >= lowest && value <= highest && (!whole || Number.isInteger(value)))
    return;
  throw new BitpressError(
    'bad-argument',
    `The option '${name}' must be a ${whole ? 'whole ' : ''}number from ${lowest} ` +
      `${highest === Infinity ? 'up' : `to ${highest}`}, not ${String(value)}`,
  );
}
