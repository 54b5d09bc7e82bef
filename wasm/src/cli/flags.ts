// Makes a command's flags from a schema of options, and the options from the flags.
import { type Command, InvalidArgumentError, Option as CommandOption } from 'commander';
import type { Flag, Option, OptionsOf, Schema } from '../options/option.js';
import { parseBytes, parseLink, parseOutputKind, parseScale, parseSize } from './arguments.js';

/** For the options that are written in a form of their own. */
const PARSERS: Record<string, ((text: string) => unknown) | undefined> = {
  maxBytes: parseBytes,
  size: parseSize,
  links: parseLink,
  parameters: parseScale,
  outputKind: parseOutputKind,
};

const numberIn = (text: string) => (text.trim() === '' ? NaN : Number(text));

/** All that a flag's text may mean. The option takes the first that suits it. */
function readingsOf(text: string): unknown[] {
  const items = text.split(',').map((item) => item.trim());
  return [text, numberIn(text), items, items.map(numberIn)];
}

function parserOf(name: string, { accepts, expected }: Option, { repeats }: Flag) {
  return (text: string, earlier: unknown) => {
    const readings = PARSERS[name] ? [PARSERS[name](text)] : readingsOf(text);
    const joined = (item: unknown) => [
      [...(Array.isArray(earlier) ? earlier : []), item],
      { ...(earlier as object), ...(item as object) },
    ];
    const value = (repeats ? readings.flatMap(joined) : readings).find(accepts);
    if (value === undefined) throw new InvalidArgumentError(`It must be ${expected}.`);
    return value;
  };
}

function commandOptions(name: string, option: Option, flag: Flag): CommandOption[] {
  const own = new CommandOption(flag.usage, `${flag.help}${flag.repeats ? ' (repeatable)' : ''}`);
  if (option.choices) own.choices(option.choices);
  else if (own.required || own.optional) own.argParser(parserOf(name, option, flag));
  if (flag.preset) own.preset(flag.preset);
  if (flag.conflicts) own.conflicts(flag.conflicts);
  if (!flag.opposite) return [own];
  const opposite = new CommandOption(flag.opposite.usage, flag.opposite.help);
  return [own, opposite.implies({ [own.attributeName()]: false })];
}

export function addFlags(command: Command, schema: Schema): Command {
  for (const [name, option] of Object.entries(schema)) {
    const { flag, parts } = option;
    if (!flag) addFlags(command, parts ?? {});
    for (const own of flag ? commandOptions(name, option, flag) : []) {
      command.addOption(own.helpGroup(flag?.heading ?? 'Options:'));
    }
  }
  return command;
}

export function optionsFrom<Options extends Schema>(
  flags: object,
  schema: Options,
): OptionsOf<Options> {
  const valueOf = ({ flag, parts }: Option) =>
    flag
      ? Reflect.get(flags, new CommandOption(flag.usage).attributeName())
      : parts && optionsFrom(flags, parts);
  return Object.fromEntries(
    Object.entries(schema).map(([name, option]) => [name, valueOf(option)]),
  ) as OptionsOf<Options>;
}
