// The command never leaves part of a file, and never damages its input or an earlier output.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  watch,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bitpress, commandPath, exampleFiles, runIn } from '../../support/command.ts';
import { folderWith } from '../../support/data.ts';

const files = { ...(await exampleFiles()), 'out.tflite': 'earlier', 'r.json': 'earlier' };
const names = Object.keys(files).sort();

function expectUntouched(folder: string) {
  for (const [name, contents] of Object.entries(files)) {
    expect(readFileSync(join(folder, name)).equals(Buffer.from(contents)), name).toBe(true);
  }
}

/** The report's file is open from the start, and a million samples keep the command busy. */
async function killWhileWriting(folder: string, signal: NodeJS.Signals) {
  const line = 'quantize model.tflite -o out.tflite --report r.json --random 1000000 --jobs 1';
  const watcher = watch(folder);
  const child = spawn(process.execPath, [commandPath, ...line.split(' ')], { cwd: folder });
  await once(watcher, 'change');
  watcher.close();
  child.kill(signal);
  return (await once(child, 'exit'))[0];
}

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
] as const)('stopped by %s', async (signal, code) => {
  const folder = folderWith(files);
  expect(await killWhileWriting(folder, signal)).toBe(code);
  expect(readdirSync(folder)).toEqual(names);
  expectUntouched(folder);
});

test('killed outright, it leaves only a hidden file that a later run removes', async () => {
  const folder = folderWith(files);
  await killWhileWriting(folder, 'SIGKILL');
  expectUntouched(folder);
  const [hidden, ...visible] = readdirSync(folder);
  expect(visible).toEqual(names);
  utimesSync(join(folder, hidden), 0, 0);
  await bitpress(folder, 'quantize model.tflite -o out.tflite');
  expect(readdirSync(folder)).toEqual(names);
});

test.each([0o444, 0o600, 0o666])('a replaced output keeps its mode %i', async (mode) => {
  const folder = folderWith(files);
  chmodSync(join(folder, 'out.tflite'), mode);
  await bitpress(folder, 'quantize model.tflite -o out.tflite');
  expect(readFileSync(join(folder, 'out.tflite'), 'latin1').slice(4, 8)).toBe('TFL3');
  expect(lstatSync(join(folder, 'out.tflite')).mode & 0o777).toBe(mode);
});

test('out of room in the middle of the file', async () => {
  const folder = folderWith(files);
  const limited = `trap '' XFSZ; ulimit -f 1; exec "$@"`;
  const line = 'quantize model.tflite -o out.tflite'.split(' ');
  const run = await runIn(folder, 'sh', [
    '-c',
    limited,
    'sh',
    process.execPath,
    commandPath,
    ...line,
  ]);
  expect(run).toMatchObject({
    code: 1,
    stderr: "error: Cannot write 'out.tflite': file too large\n",
  });
  expect(readdirSync(folder)).toEqual(names);
  expectUntouched(folder);
});

test.each([
  '-o ./model.tflite',
  '-o soft.tflite',
  '-o hard.tflite',
  '-o samples.npy -c samples.npy',
  '-o new.tflite --report model.tflite',
  '-o new.tflite --report new.tflite',
])('refuses to write over its own files: %s', async (flags) => {
  const folder = folderWith(files);
  symlinkSync('model.tflite', join(folder, 'soft.tflite'));
  linkSync(join(folder, 'model.tflite'), join(folder, 'hard.tflite'));
  const run = await bitpress(folder, `quantize model.tflite ${flags}`);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/also an input|two files/) });
  expectUntouched(folder);
});

test('writes through a symbolic link', async () => {
  const folder = folderWith(files);
  symlinkSync('out.tflite', join(folder, 'latest.tflite'));
  await bitpress(folder, 'quantize model.tflite -o latest.tflite -c samples.npy');
  expect(lstatSync(join(folder, 'latest.tflite')).isSymbolicLink()).toBe(true);
  expect(new Uint8Array(readFileSync(join(folder, 'out.tflite')))).toEqual(
    files['quantized.tflite'],
  );
});
