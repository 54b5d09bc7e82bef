// The flags that name samples, for every command that takes some.
import { existsSync } from 'node:fs';
import { Option } from 'commander';
import type { DataInput } from '../types/data.js';
import { badUsage, collect, integerIn } from './arguments.js';

export const samplesFlag = (names: string, help = 'samples: a file or folder') =>
  new Option(`${names} <[name=]path>`, `${help} (repeatable)`).argParser(collect);

export const randomFlag = (inPlaceOf: string) =>
  new Option('--random <n>', 'use random samples, which seldom suit a real model')
    .argParser(integerIn(1))
    .conflicts(inPlaceOf);

/** Each is PATH, or NAME=PATH with an input's name, a signature's key or KEY=INPUT=PATH. */
export function dataFrom(paths: string[] = [], random?: number): DataInput | undefined {
  if (random !== undefined) return { random };
  const isNamed = (path: string) => path.indexOf('=') > 0 && !existsSync(path);
  if (!paths.some(isNamed)) return paths.length > 0 ? paths : undefined;
  const byName = new Map<string, string[]>();
  for (const path of paths) {
    if (!isNamed(path)) badUsage(`give '${path}' a name too, as in NAME=${path}`);
    const name = path.slice(0, path.indexOf('='));
    byName.set(name, [...(byName.get(name) ?? []), path.slice(name.length + 1)]);
  }
  return Object.fromEntries([...byName].map(([name, own]) => [name, dataFrom(own) as DataInput]));
}
