// Parsers for flags. What they refuse is bad usage, which exits with 2.
import { InvalidArgumentError } from 'commander';

function parseNumber(text: string): number {
  const value = Number(text);
  if (text.trim() === '' || !Number.isFinite(value)) {
    throw new InvalidArgumentError('It must be a number.');
  }
  return value;
}

export const integerIn = (lowest: number, highest = Infinity) => {
  return (text: string): number => {
    const value = parseNumber(text);
    if (Number.isInteger(value) && value >= lowest && value <= highest) return value;
    const bound = highest === Infinity ? 'up' : `to ${highest}`;
    throw new InvalidArgumentError(`It must be a whole number from ${lowest} ${bound}.`);
  };
};

/** For a flag that may be repeated. */
export const collect = (text: string, earlier: string[] = []) => [...earlier, text];

/** For `command.addHelpText('after', ...)`. */
export const examples = (...lines: string[]) =>
  ['\nExamples:', ...lines.map((line) => `  bitpress ${line}`)].join('\n');

/** "250000", "250k", "1.5MB" or "256KiB". */
export function parseBytes(text: string): number {
  const [, amount, prefix = '', binary] = /^([\d.e]+) ?(?:([kmg])(i)?)?b?$/i.exec(text) ?? [];
  const power = prefix === '' ? 0 : 'kmg'.indexOf(prefix.toLowerCase()) + 1;
  const bytes = Math.floor(Number(amount) * (binary ? 1024 : 1000) ** power);
  if (bytes >= 1 && Number.isFinite(bytes)) return bytes;
  throw new InvalidArgumentError('It must be a size, such as 250000, 250kB or 1.5MiB.');
}

export function parseSize(text: string) {
  const [, width, height] = /^(\d+)x(\d+)$/i.exec(text) ?? [];
  if (!width) throw new InvalidArgumentError('It must be WIDTHxHEIGHT, as in 640x480.');
  return { width: Number(width), height: Number(height) };
}

export function parseLink(text: string) {
  const [, output, input] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!output) throw new InvalidArgumentError('It must be OUTPUT=INPUT.');
  return { output, input };
}

/** "mask" or "NAME=mask". The empty name stands for every output that is not named. */
export function parseOutputKind(text: string) {
  const at = text.lastIndexOf('=');
  return { [text.slice(0, Math.max(at, 0))]: text.slice(at + 1) };
}

export function parseScale(text: string) {
  const [, name, scale, zeroPoint = '0'] = /^(.+)=([^=,]+)(?:,([^=,]+))?$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('It must be NAME=SCALE or NAME=SCALE,ZERO_POINT.');
  return { [name]: { scale: parseNumber(scale), zeroPoint: parseNumber(zeroPoint) } };
}

/** Stops with exit code 2. */
export function badUsage(message: string): never {
  throw new InvalidArgumentError(message);
}
