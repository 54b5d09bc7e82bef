// Parsers for flags. What they refuse is bad usage, which exits with 2.
import { InvalidArgumentError } from 'commander';

export function parseNumber(text: string): number {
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
