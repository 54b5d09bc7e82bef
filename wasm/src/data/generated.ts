// Inputs that no file supplies: random data, and the zeros that linked state starts from.
import { arrayClassOf, elementCount } from '../arrays.js';
import type { NdArray } from '../types/common.js';
import type { PortInfo } from '../types/inspection.js';
import type { Column } from './column.js';
import { convertFor, extremesOf, integerRange } from './convert.js';
import { checkLimit, LIMITS } from './limits.js';

/** The range of values that the model's metadata says the input takes. */
export function declaredRange({ normalization, range }: PortInfo): [number, number] | undefined {
  if (!normalization) return range && extremesOf([...range.min, ...range.max]);
  const { mean, std } = normalization;
  return extremesOf(
    mean.flatMap((centre, at) => [0, 255].map((level) => (level - centre) / std[at % std.length])),
  );
}

function lengthOf(port: PortInfo): number {
  const length = elementCount(port.shape);
  checkLimit(`The input '${port.name}' has`, length, 'elements', LIMITS.sampleBytes / 8);
  return length;
}

export const zerosFor = (port: PortInfo): NdArray => ({
  type: port.type,
  shape: port.shape,
  data: new (arrayClassOf(port.type))(lengthOf(port)),
});

/** MurmurHash3's finalizer: a value depends on its place alone, whichever worker draws it. */
function scramble(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return (word ^ (word >>> 16)) >>> 0;
}

/** Integer inputs get 0 or 1, which is a valid index, token and mask for nearly any model. */
export function randomColumn(port: PortInfo, count: number, seed: number): Column {
  const codes = integerRange(port.type);
  const { scale, zeroPoint = 0 } = port;
  const representable = scale ? codes?.map((code) => scale * (code - zeroPoint)) : undefined;
  const [low, high] = representable ?? declaredRange(port) ?? [-1, 1];
  const origin = (index: number) => `random sample ${index}`;
  return {
    count,
    origin,
    read(index) {
      const start = scramble(scramble(scramble(seed + 1) + port.tensor) + index);
      const data = new Float32Array(lengthOf(port)).map((_, at) => {
        const unit = scramble(start + Math.imul(at, 0x9e3779b9)) / 2 ** 32;
        return codes && !scale ? Math.round(unit) : low + (high - low) * unit;
      });
      return convertFor(port, { type: 'float32', shape: port.shape, data }, origin(index));
    },
  };
}
