// What an option is, and what can be done with a set of them. schema.ts declares them all.
import { BitpressError } from '../errors.js';

export interface Bounds {
  min: number;
  max?: number;
  step: 1 | 'any';
}

export interface Flag {
  /** As the help shows it: "--min-snr <dB>". */
  usage: string;
  help: string;
  heading?: string;
  /** Each use adds an item to the list. */
  repeats?: boolean;
  /** Stands for a value that is left out. */
  preset?: string;
  /** The flag that sets it to false. */
  opposite?: Flag;
  conflicts?: string;
}

export interface Option<Value = unknown> {
  accepts(value: unknown): value is Value;
  /** Completes "It must be ...". */
  expected: string;
  bounds?: Bounds;
  choices?: readonly string[];
  /** The options within it, when it is given as an object. */
  parts?: Schema;
  /** A file, samples or a function: it stays on the caller's thread. */
  isLocal?: boolean;
  flag?: Flag;
}

export type Schema = Record<string, Option>;

export type OptionsOf<Options extends Schema> = {
  [Name in keyof Options]?: Options[Name] extends Option<infer Value> ? Value : never;
};

const isRecord = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function valueText(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (typeof value === 'function') return 'a function';
  if (!Array.isArray(value)) return isRecord(value) ? 'this object' : String(value);
  const shown = value.slice(0, 4).map((item) => (Array.isArray(item) ? '[...]' : valueText(item)));
  return `[${shown.join(', ')}${value.length > 4 ? ', ...' : ''}]`;
}

export function badArgument(message: string): never {
  throw new BitpressError('bad-argument', message);
}

/** Leaves alone the names that the schema does not have. */
export function checkValues(schema: Schema, options: object, path = '') {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || !Object.hasOwn(schema, name)) continue;
    const { accepts, expected, parts } = schema[name];
    if (parts && isRecord(value)) checkOptions(parts, value, `${path}${name}.`);
    else if (!accepts(value)) {
      badArgument(`The option '${path}${name}' must be ${expected}, not ${valueText(value)}`);
    }
  }
}

/** A misspelt option would otherwise give another model than was meant, without a word. */
export function checkOptions(schema: Schema, options: object, path = '') {
  if (!isRecord(options)) badArgument(`The options must be an object, not ${valueText(options)}`);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || Object.hasOwn(schema, name)) continue;
    const names = Object.keys(schema).sort().join(', ');
    badArgument(
      `There is no option '${name}'${path && ` in '${path.slice(0, -1)}'`}; the options are ${names}`,
    );
  }
  checkValues(schema, options, path);
}

/** Those of the schema's options that can cross to a worker and to the engine. */
export function plainOptions<Options extends Schema>(schema: Options, options: OptionsOf<Options>) {
  const plain = Object.entries(options).filter(
    ([name]) => Object.hasOwn(schema, name) && !schema[name].isLocal,
  );
  return Object.fromEntries(plain) as OptionsOf<Options>;
}
