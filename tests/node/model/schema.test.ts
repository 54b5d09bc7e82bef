// Our schema and op code list against those of the official runtime.
import { readFileSync } from 'node:fs';
import { buildModel, describeModel } from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';

type Field = [slot: number, stored: string, absent: number];
interface Facts {
  enums: Record<string, Record<string, number>>;
  tables: Record<string, Record<string, Field>>;
}

const source = (path: string) =>
  readFileSync(new URL(`../../../core/format/model/${path}`, import.meta.url), 'utf8');
const text = (source('schema/options.fbs') + source('schema/tflite.fbs')).replace(/\/\/.*/g, '');
const official = () => judge('schema.facts') as Promise<Facts>;

const NUMBERS: Record<string, string> = {
  bool: 'Bool',
  byte: 'Int8',
  ubyte: 'Uint8',
  ushort: 'Uint16',
  int: 'Int32',
  uint: 'Uint32',
  long: 'Int64',
  ulong: 'Uint64',
  float: 'Float32',
};

function ourFacts(): Facts {
  const facts: Facts = { enums: {}, tables: {} };
  const stored = { ...NUMBERS };
  const unions = new Set<string>();
  for (const [, kind, name, base, body] of text.matchAll(
    /(enum|union) (\w+)(?: : (\w+))? {([^}]*)}/g,
  )) {
    const members = [...(kind === 'union' ? ['NONE'] : []), ...(body.match(/\w+/g) ?? [])];
    facts.enums[name] = Object.fromEntries(members.map((member, value) => [member, value]));
    if (kind === 'union') unions.add(name);
    else stored[name] = NUMBERS[base];
  }
  for (const [, name, body] of text.matchAll(/table (\w+) {([^}]*)}/g)) {
    const fields: Record<string, Field> = (facts.tables[name] = {});
    let slot = 0;
    for (const [, field, bracket, type, absent, deprecated] of body.matchAll(
      /(\w+): (\[?)(\w+)\]?(?: = ([\w-]+))?( \(deprecated\))?;/g,
    )) {
      const key = field.replaceAll('_', '');
      if (unions.has(type)) fields[`${key}type`] = [slot++, 'Uint8', 0];
      const form = stored[type]
        ? bracket
          ? `[${stored[type]}]`
          : stored[type]
        : 'UOffsetTRelative';
      const value = facts.enums[type]?.[absent] ?? Number(JSON.parse(absent ?? '0'));
      if (!deprecated) fields[key] = [slot, form, value];
      slot++;
    }
  }
  return facts;
}

test('every table has the official fields, slots, types and defaults', async () => {
  expect(ourFacts().tables).toEqual((await official()).tables);
});

test('every enum, union and op code has the official values', async () => {
  const rows = [...source('op_codes.inc').matchAll(/"(\w+)", (\d+)\)/g)];
  const BuiltinOperator = Object.fromEntries(rows.map(([, name, code]) => [name, Number(code)]));
  expect({ ...ourFacts().enums, BuiltinOperator }).toEqual((await official()).enums);
});

test('every field of every options table reaches the file and comes back', async () => {
  const { enums } = await official();
  const tables = Object.keys({ ...enums.BuiltinOptions, ...enums.BuiltinOptions2 }).slice(1);
  const operators = tables.map((optionsType) => {
    const [, body] = new RegExp(`table ${optionsType} {([^}]*)}`).exec(text) ?? [];
    const fields = [...body.matchAll(/(\w+): (\[?)(\w+)\]?( = true)?/g)].map(
      ([, name, bracket, type, isTrue]) => {
        const samples: Record<string, unknown> = { bool: !isTrue, float: 0.25, string: 'text' };
        const value = samples[type] ?? (enums[type] ? Object.keys(enums[type]).at(-1) : 2);
        return [name, bracket ? [value, value] : value];
      },
    );
    return {
      op: 'CUSTOM',
      optionsType,
      ...(fields.length > 0 && { options: Object.fromEntries(fields) as Record<string, number> }),
    };
  });
  const empty = { tensors: [] };
  const model = await buildModel({ subgraphs: [{ ...empty, operators }, empty, empty] });
  expect((await describeModel(model)).subgraphs[0].operators).toMatchObject(operators);
  expect(await judge('schema.options_tables', { model })).toEqual(tables);
});
