// The command never leaves part of a file, and never damages its input or an earlier output.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  utimesSync,
  watch,
} from 'node:fs';
import { join } from 'node:path';
import { quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { bitpress, commandPath, exampleFiles, runIn } from '../../support/command.ts';
import { folderWith } from '../../support/data.ts';
import { convGraph, convNet, Graph } from '../../support/models.ts';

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
  await bitpress(folder, 'quantize model.tflite -o out.tflite --no-runtime-check');
  expect(readdirSync(folder)).toEqual(names);
});

test.each([0o444, 0o600, 0o666])('a replaced output keeps its mode %i', async (mode) => {
  const folder = folderWith(files);
  chmodSync(join(folder, 'out.tflite'), mode);
  await bitpress(folder, 'quantize model.tflite -o out.tflite --no-runtime-check');
  expect(readFileSync(join(folder, 'out.tflite'), 'latin1').slice(4, 8)).toBe('TFL3');
  expect(lstatSync(join(folder, 'out.tflite')).mode & 0o777).toBe(mode);
});

test('out of room in the middle of the file', async () => {
  const folder = folderWith(files);
  const limited = `trap '' XFSZ; ulimit -f 1; exec "$@"`;
  const line = 'quantize model.tflite -o out.tflite --no-runtime-check'.split(' ');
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
  await bitpress(
    folder,
    'quantize model.tflite -o latest.tflite -c samples.npy -r static_wi8_ai8 --no-runtime-check',
  );
  expect(lstatSync(join(folder, 'latest.tflite')).isSymbolicLink()).toBe(true);
  expect(new Uint8Array(readFileSync(join(folder, 'out.tflite')))).toEqual(
    files['quantized.tflite'],
  );
});

test.each([
  'quantize model.tflite -c data -o data/a.npy',
  'quantize model.tflite -c . -o out.tflite --report data/a.npy',
  'quantize model.tflite -c linked -o data/a.npy',
  'quantize model.tflite --validation image=data -o data/a.npy',
  'calibrate model.tflite -c data -o data/a.npy',
  'compress model.tflite --bits 4 -c data -o data/a.npy',
])('a sample within a folder is no output: %s', async (line) => {
  const folder = folderWith({ ...files, 'data/a.npy': files['samples.npy'], 'linked/.keep': '' });
  symlinkSync('../data/a.npy', join(folder, 'linked/b.npy'));
  const { code, stderr } = await bitpress(folder, line);
  expect([code, stderr]).toEqual([1, expect.stringContaining('is among the samples in')]);
  expect(readFileSync(join(folder, 'data/a.npy')).equals(files['samples.npy'])).toBe(true);
});

describe('standard output', () => {
  const shell = (folder: string, line: string) =>
    runIn(folder, 'sh', [
      '-c',
      `"$0" "$1" quantize model.tflite -r float16 --no-runtime-check ${line}`,
      process.execPath,
      commandPath,
    ]);

  test.each([
    '--report /dev/stdout >> log.txt',
    '--report - >> log.txt',
    '--report /dev/fd/3 3>> log.txt',
  ])('%s adds the report alone to the log', async (redirection) => {
    const folder = folderWith({ ...files, 'log.txt': 'earlier\n' });
    expect((await shell(folder, `-o out.tflite ${redirection}`)).code).toBe(0);
    const log = readFileSync(join(folder, 'log.txt'), 'utf8');
    expect([log.slice(0, 8), JSON.parse(log.slice(8)).version]).toEqual(['earlier\n', 1]);
  });

  test.each(['-o - > got', '-o /dev/stdout | cat > got'])(
    '%s gets the model alone',
    async (line) => {
      const folder = folderWith(files);
      const { stderr } = await shell(folder, line);
      const { model } = await quantize(files['model.tflite'], { recipe: 'float16' });
      expect(readFileSync(join(folder, 'got')).equals(model)).toBe(true);
      expect(stderr).toMatch(/kB/);
      expect(readdirSync(folder)).toEqual(['got', ...names]);
    },
  );

  test('takes only one file', async () => {
    const { code, stdout } = await shell(folderWith(files), '-o - --report /dev/stdout');
    expect([code, stdout]).toEqual([1, '']);
  });
});

test('a model that is renamed over while the job runs is not mixed with the new one', async () => {
  const folder = folderWith({ ...files, 'new.tflite': await convNet(2) });
  const options = { recipe: 'static_wi8_ai8', calibration: files['samples.npy'], jobs: 2 };
  const [path, other] = ['model.tflite', 'new.tflite'].map((name) => join(folder, name));
  const onProgress = () => existsSync(other) && renameSync(other, path);
  const { model } = await quantize(path, { ...options, onProgress });
  expect(existsSync(other)).toBe(false);
  expect(model).toEqual((await quantize(files['model.tflite'], options)).model);
});

test('no name in a model can start a line, or steer the terminal', async () => {
  const graph = convGraph();
  graph.subgraph.tensors.forEach(
    (tensor, at) => (tensor.name = `${at}\nFORGED\r\x1b[2J\u202e\u2028`),
  );
  const folder = folderWith({ ...files, 'model.tflite': await graph.build(), 'wrong.csv': '1,2' });
  const lines = [
    'quantize model.tflite -o int8.tflite -c samples.npy -r static_wi8_ai8 --full-names --no-runtime-check',
    'quantize model.tflite -o none.tflite -c wrong.csv',
    'validate model.tflite int8.tflite -d samples.npy --full-names',
    'inspect int8.tflite --full-names',
    'check model.tflite --integer-only --full-names',
    'interface int8.tflite -o bytes.tflite --io uint8',
    'compress int8.tflite -o small.tflite --bits 4 --allow-degraded',
    'firmware int8.tflite -o source',
  ];
  for (const line of lines) {
    const { stdout, stderr } = await bitpress(folder, line);
    expect(stdout + stderr, line).toContain('FORGED');
    expect((stdout + stderr).replaceAll('\n', ''), line).not.toMatch(/[\p{Cc}\u202e\u2028]/u);
    expect(stdout + stderr, line).not.toMatch(/^\s*FORGED/m);
  }
});

test('a warning keeps its own line breaks, but not those in names', async () => {
  const graph = new Graph();
  const inputs = [graph.input([1, 64]), graph.random([64, 64]), null];
  const dense = graph.op('FULLY_CONNECTED', inputs, [1, 64]);
  graph.output(graph.op('CUSTOM', [dense], [1, 64]));
  Object.assign(graph.subgraph.operators.at(-1) ?? {}, { customCode: 'Mystery\nFORGED' });
  graph.subgraph.tensors.forEach((tensor, at) => (tensor.name = `it's ${at}\n  FORGED`));
  const folder = folderWith({ 'model.tflite': await graph.build() });
  const line = 'quantize model.tflite -o out.tflite -r dynamic_wi8_afp32';
  const { stderr } = await bitpress(folder, line);
  expect(stderr).toMatch(
    /^warning: .*builtin kernels:\n {2}\S.*Mystery\\u000aFORGED.*\\u000a {2}FORGED/m,
  );
  expect(stderr).not.toMatch(/^\s*FORGED/m);
});
