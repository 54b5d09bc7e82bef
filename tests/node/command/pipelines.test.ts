// What a build script goes by: exit codes, JSON and reports.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { quantize } from 'bitpress';
import { expect, test } from 'vitest';
import { bitpress, exampleFiles } from '../../support/command.ts';
import { folderWith } from '../../support/data.ts';

const examples = await exampleFiles();
const coarse = await quantize(examples['model.tflite'], {
  recipe: 'dynamic_wi2c_afp32',
  runtimeCheck: false,
});
const files = { ...examples, 'coarse.tflite': coarse.model };
const QUANTIZE = 'quantize model.tflite -o out.tflite -c samples.npy --json --report report.json';

test('--json gives the report of a success', async () => {
  const { code, stdout } = await bitpress(folderWith(files), QUANTIZE);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, report: { verdict: { status: 'pass' } } });
});

test('a refused run writes its report and no model, and --json gives the kind', async () => {
  const folder = folderWith(files);
  const { code, stdout } = await bitpress(folder, `${QUANTIZE} --recipe dynamic_wi2c_afp32`);
  expect(code).toBe(1);
  const { ok, error, report } = JSON.parse(stdout);
  expect([ok, error.kind, report.verdict.status]).toEqual([false, 'degraded', 'fail']);
  expect(JSON.parse(readFileSync(join(folder, 'report.json'), 'utf8'))).toEqual(report);
  expect(existsSync(join(folder, 'out.tflite'))).toBe(false);
});

test('--json gives the kind of bad input too', async () => {
  const { code, stdout } = await bitpress(folderWith(files), 'quantize samples.npy -o out --json');
  expect([code, JSON.parse(stdout).error.kind]).toEqual([1, 'malformed']);
});

test.for([
  ['coarse.tflite', '', 0],
  ['coarse.tflite', '--require-pass', 1],
  ['coarse.tflite', '--min-snr -10', 0],
  ['coarse.tflite', '--max-kl 0.001', 1],
  ['coarse.tflite', '--max-accuracy-drop 1', 1],
  ['quantized.tflite', '--require-pass', 0],
  ['quantized.tflite', '--require-pass --max-samples 4', 1],
  ['quantized.tflite', '--min-snr 20 --min-cosine 0.99', 0],
  ['quantized.tflite', '--min-snr 90', 1],
] as const)('validate of %s with "%s" exits with %d', async ([model, flags, expected]) => {
  const line = `validate model.tflite ${model} -d samples.npy --outputs-only ${flags}`;
  const { code, stdout } = await bitpress(folderWith(files), line);
  expect(stdout).toMatch(/^Verdict: /);
  expect(code).toBe(expected);
});
