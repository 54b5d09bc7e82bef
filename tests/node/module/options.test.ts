// One schema checks the options of the module, makes the command's flags and bounds the page's fields.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  boundsOf,
  builtInRecipes,
  calibrate,
  compress,
  quantize,
  readSamples,
  validate,
} from 'bitpress';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addFlags, optionsFrom } from '../../../wasm/src/cli/flags.ts';
import type { Schema } from '../../../wasm/src/options/option.ts';
import {
  CALIBRATE,
  CHANGE_INTERFACE,
  COMPRESS,
  QUANTIZE,
  VALIDATE,
} from '../../../wasm/src/options/schema.ts';
import { bitpress, projectRoot } from '../../support/command.ts';
import { expectRefusal } from '../../support/data.ts';
import { convNet } from '../../support/models.ts';

const model = await convNet();
const data = { random: 1 };

function parsed(schema: Schema, args: string[]) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  return optionsFrom(addFlags(command, schema).parse(args, { from: 'user' }).opts(), schema);
}

const JOBS: [string, Schema, (options: object) => Promise<unknown>][] = [
  ['quantize', QUANTIZE, (options) => quantize(model, options)],
  ['calibrate', CALIBRATE, (options) => calibrate(model, data, options)],
  ['validate', VALIDATE, (options) => validate(model, model, data, options)],
  ['compress', COMPRESS, (options) => compress(model, options)],
];

test.each(JOBS)('every number of %s has the same bounds in all three', async (_, schema, job) => {
  const numbers = Object.entries(schema).filter(([, { bounds }]) => bounds);
  expect(numbers.length).toBeGreaterThan(4);
  for (const [name, { flag }] of numbers) {
    const { min, max, step } = boundsOf(name as any);
    const fromFlag = (value: number) =>
      parsed(schema, [`${/--[\w-]+/.exec(flag!.usage)![0]}=${value}`])[name];
    for (const value of [
      min - 1,
      NaN,
      ...(max ? [max + 1] : []),
      ...(step === 1 ? [min + 0.5] : []),
    ]) {
      await expectRefusal(job({ [name]: value }), 'bad-argument', new RegExp(`'${name}' must be`));
      if (flag) expect(() => fromFlag(value), name).toThrow(/It must be/);
    }
    if (flag) expect([fromFlag(min), fromFlag(max ?? 1e6)]).toEqual([min, max ?? 1e6]);
  }
});

test.each([
  [{ calibraton: data }, /no option 'calibraton'; the options are .*calibration/],
  [{ image: { rang: '0..1' } }, /no option 'rang' in 'image'/],
  [{ target: { batchSize: 0 } }, /'target.batchSize' must be a whole number from 1/],
  [
    { target: 'npu' },
    /"litert", "gpu", "micro", "ethos-u55", "ethos-u65" or "ethos-u85", or an object, not "npu"/,
  ],
  [{ jobs: '2' }, /'jobs' must be a whole number from 1 to 256, not "2"/],
  [{ holdout: 'half' }, /from 0 to 0.9, or "auto"/],
  [{ links: [{ output: 'a' }] }, /'links' must be a list of/],
  [{ allowDegraded: 'false' }, /true or false/],
  [{ metric: 'recall' }, /must be a function/],
  [{ calibration: 7 }, /'calibration' must be samples, not 7/],
])('%j is refused', async (options, message) => {
  await expectRefusal(quantize(model, options as any), 'bad-argument', message);
});

test('a model and the options of a reader are checked too', async () => {
  await expectRefusal(quantize(7 as any), 'bad-argument', /must be a Uint8Array/);
  await expectRefusal(readSamples(model, data, { maxSamples: 0 }), 'bad-argument', /'maxSamples'/);
});

test('flags become the options that they stand for', () => {
  const line =
    '--stats 7 --signature 1 --columns a,2-5 --image-mean 1,2,3 --image-std 9 --image-size 4x3 ' +
    '--holdout auto --link a=b --link c=d --without refit --without ranges --max-bytes 2KiB ' +
    '--target gpu --batch-size 2 --reset-state --no-runtime-check --moving-average';
  expect(parsed(QUANTIZE, line.split(' '))).toEqual({
    ...{ statistics: '7', signature: '1', columns: ['a', '2-5'], holdout: 'auto', maxBytes: 2048 },
    ...{ keepState: false, runtimeCheck: false, movingAverage: 0.95, without: ['refit', 'ranges'] },
    image: { mean: [1, 2, 3], std: [9], size: { width: 4, height: 3 } },
    links: [
      { output: 'a', input: 'b' },
      { output: 'c', input: 'd' },
    ],
    target: { runtime: 'gpu', batchSize: 2 },
  });
  expect(parsed(CHANGE_INTERFACE, ['--scale', 'a=0.5,3', '--scale', 'b=2'])).toEqual({
    parameters: { a: { scale: 0.5, zeroPoint: 3 }, b: { scale: 2, zeroPoint: 0 } },
  });
});

test('--help lists every built-in recipe', async () => {
  const [, list] = (await bitpress(projectRoot, 'quantize --help')).stdout.split(
    /Recipes:|Examples:/,
  );
  const names = ['auto', ...Object.keys(await builtInRecipes())];
  expect(list.split(/[\s,]+/)).toEqual(expect.arrayContaining(names));
});

test('the typed calls are those that the engine exports', () => {
  const read = (path: string) => readFileSync(join(projectRoot, 'wasm', path), 'utf8');
  const namesIn = (text: string, pattern: RegExp) =>
    [...text.matchAll(pattern)].map(([, name]) => name).sort();
  const bindings = readdirSync(join(projectRoot, 'wasm/bindings')).map((name) =>
    read(`bindings/${name}`),
  );
  const [, table] = read('src/engine/calls.ts').split('interface Calls');
  expect(namesIn(table, /^ {2}(\w+): /gm)).toEqual(
    namesIn(bindings.join(), /^[^/\n]*export_call<\w+>\("(\w+)"\)/gm),
  );
});
