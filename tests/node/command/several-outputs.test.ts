// Commands that write more than one file.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bitpress, exampleFiles } from '../../support/command.ts';
import { folderWith } from '../../support/data.ts';

const files = await exampleFiles();

test.each([
  'quantize model.tflite -o out.tflite -c x=samples.npy --report samples.npy',
  'quantize model.tflite -o out.tflite --validation x=samples.npy --report samples.npy',
  'compress quantized.tflite -o out.tflite --bits 4 -c x=samples.npy --report samples.npy',
  'validate model.tflite quantized.tflite -d x=samples.npy --model-explorer samples.npy',
])('samples given by name are not written over: %s', async (line) => {
  const run = await bitpress(folderWith(files), line);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('also an input') });
});

test('firmware keeps the earlier header when the array cannot be written', async () => {
  const folder = folderWith({ ...files, 'src/model.h': 'earlier' });
  mkdirSync(join(folder, 'src/model.c'));
  const run = await bitpress(folder, 'firmware quantized.tflite -o src --force');
  expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/Cannot write .*model\.c/) });
  expect(readdirSync(join(folder, 'src'))).toEqual(['model.c', 'model.h']);
  expect(readFileSync(join(folder, 'src/model.h'), 'utf8')).toBe('earlier');
});
