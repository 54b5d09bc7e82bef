// The kinds of value that options take, each with the words for it.
import * as z from 'zod/v4/mini';
import type { Flag, Option, OptionsOf, Schema } from './option.js';

function kind<Value>(schema: z.ZodMiniType<Value>, expected: string): Option<Value> {
  return { expected, accepts: (value): value is Value => schema.safeParse(value).success };
}

function bounded(schema: z.ZodMiniNumber, noun: string, min: number, max?: number) {
  const within = schema.check(z.gte(min), z.lte(max ?? Infinity));
  return kind(within, `${noun} from ${min} ${max === undefined ? 'up' : `to ${max}`}`);
}

export const number = (min: number, max?: number): Option<number> => ({
  ...bounded(z.number(), 'a number', min, max),
  bounds: { min, max, step: 'any' },
});

export const whole = (min: number, max?: number): Option<number> => ({
  ...bounded(z.int(), 'a whole number', min, max),
  bounds: { min, max, step: 1 },
});

export const boolean: Option<boolean> = kind(z.boolean(), 'true or false');
export const text: Option<string> = kind(z.string(), 'a string');
export const texts: Option<string[]> = kind(z.array(z.string()), 'a list of strings');
export const numbers: Option<number[]> = kind(z.array(z.number()), 'a list of numbers');

export const release: Option<string> = kind(
  z.string().check(z.regex(/^\d{1,3}(\.\d{1,3}){0,2}$/)),
  'a release such as "2.3.0"',
);

export const size: Option<{ width: number; height: number }> = kind(
  z.object({ width: z.int().check(z.gte(1)), height: z.int().check(z.gte(1)) }),
  'a width and a height in pixels',
);

export const links: Option<{ output: string; input: string }[]> = kind(
  z.array(z.object({ output: z.string(), input: z.string() })),
  'a list of { output, input } names',
);

export const scales: Option<Record<string, { scale: number; zeroPoint?: number }>> = kind(
  z.record(z.string(), z.object({ scale: z.number(), zeroPoint: z.optional(z.int()) })),
  'a scale and a whole zeroPoint for each name',
);

export function oneOf<const Choice extends string>(...choices: Choice[]): Option<Choice> {
  const quoted = choices.map((choice) => `"${choice}"`);
  const expected = [quoted.slice(0, -1).join(', '), quoted.at(-1)].filter(Boolean).join(' or ');
  return { ...kind(z.enum(choices) as z.ZodMiniType<Choice>, expected), choices };
}

export const recordOf = <Item>({ accepts, expected }: Option<Item>): Option<Record<string, Item>> =>
  kind(z.record(z.string(), z.custom<Item>(accepts)), `${expected} for each name`);

export const listOf = <Item>({ accepts, expected }: Option<Item>): Option<Item[]> =>
  kind(z.array(z.custom<Item>(accepts)), `a list of ${expected}`);

export const either = <A, B>(a: Option<A>, b: Option<B>): Option<A | B> => ({
  expected: `${a.expected}, or ${b.expected}`,
  accepts: (value) => a.accepts(value) || b.accepts(value),
  bounds: a.bounds,
  parts: b.parts,
});

export const objectOf = <Parts extends Schema>(parts: Parts): Option<OptionsOf<Parts>> => ({
  ...kind(z.object({}) as z.ZodMiniType<OptionsOf<Parts>>, 'an object'),
  parts,
});

export const callback = <Value>(): Option<Value> => ({
  ...kind(
    z.custom<Value>((value) => typeof value === 'function'),
    'a function',
  ),
  isLocal: true,
});

/** What opens it says what is wrong with it. */
export const local = <Value>(expected: string): Option<Value> => ({
  ...kind(
    z.custom<Value>(
      (value) => typeof value === 'string' || (typeof value === 'object' && value !== null),
    ),
    expected,
  ),
  isLocal: true,
});

/** Gives the option a flag of the command. */
export const flag = <Value>(
  option: Option<Value>,
  usage: string,
  help: string,
  more?: Partial<Flag>,
): Option<Value> => ({
  ...option,
  flag: { usage, help, ...more },
});

/** The help lists these flags together. */
export function under<Options extends Schema>(heading: string, options: Options): Options {
  for (const { flag } of Object.values(options)) if (flag) flag.heading = heading;
  return options;
}
