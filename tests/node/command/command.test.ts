import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { quantize, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { bitpress, commandPath, exampleFiles, runIn } from '../../support/command.ts';
import { counting, folderWith } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const files = await exampleFiles();
const bytesOf = (...path: string[]) => new Uint8Array(readFileSync(join(...path)));
const jsonOf = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));
const STATIC = 'quantize model.tflite -o out.tflite --recipe static_wi8_ai8';

test('quantize writes what the API returns, a summary and a report', async () => {
  const folder = folderWith(files);
  const run = await bitpress(
    folder,
    `${STATIC} --calibration samples.npy --jobs 2 --report r.json`,
  );
  expect(run.code, run.stderr).toBe(0);
  expect(run.stdout).toMatch(/^Wrote out.tflite: .*\n[^]*Output SNR \d+\.\d dB/);
  expect(bytesOf(folder, 'out.tflite')).toEqual(files['quantized.tflite']);
  expect(jsonOf(folder, 'r.json')).toMatchObject({
    version: 1,
    bytes: files['quantized.tflite'].length,
  });
});

test('inputs and outputs get their types separately', async () => {
  const folder = folderWith(files);
  await bitpress(folder, `${STATIC} -c samples.npy --io float32 --input-type uint8 --target micro`);
  const pixels = { type: 'uint8', shape: [1, 8, 8, 3], data: new Uint8Array(192) };
  const [[output]] = await judge('litert.run', {
    model: join(folder, 'out.tflite'),
    samples: [[pixels]],
    real: false,
  });
  expect(output.type).toBe('float32');
});

test('calibrate, merge and --stats give the same model as one run', async () => {
  const values = new Float32Array(files['samples.npy'].slice(-40 * 192 * 4).buffer);
  const half = (start: number) =>
    toNpy({
      type: 'float32',
      shape: [20, 8, 8, 3],
      data: values.subarray(start, start + 20 * 192),
    });
  const folder = folderWith({ ...files, 'a.npy': half(0), 'b=2.npy': half(20 * 192) });
  await bitpress(folder, 'calibrate model.tflite --calibration a.npy -o a.json');
  await bitpress(folder, 'calibrate model.tflite --calibration b=2.npy -o b.json');
  await bitpress(folder, 'merge a.json b.json -o all.json');
  expect((await bitpress(folder, `${STATIC} --stats all.json`)).stdout).toContain('Unproven');
  const merged = bytesOf(folder, 'out.tflite');
  await bitpress(folder, `${STATIC} --calibration samples.npy --holdout 0`);
  expect(merged).toEqual(bytesOf(folder, 'out.tflite'));
});

test('validate --json prints only JSON', async () => {
  const run = await bitpress(
    folderWith(files),
    'validate model.tflite quantized.tflite --data samples.npy --json',
  );
  expect(JSON.parse(run.stdout)).toMatchObject({ version: 1, samples: 40 });
});

test("takes AI Edge Quantizer's flags, and names the output as it does", async () => {
  const folder = folderWith(files);
  const line = '--model_file=model.tflite --recipe dynamic_wi8_afp32 --output_dir new/out';
  expect((await bitpress(folder, line)).code).toBe(0);
  const { model } = await quantize(files['model.tflite'], { recipe: 'dynamic_wi8_afp32' });
  expect(bytesOf(folder, 'new/out/model_dynamic_wi8_afp32.tflite')).toEqual(model);
  expect((await bitpress(folder, line)).stderr).toContain('--overwrite_outputs');
  expect((await bitpress(folder, `quantize ${line} --overwrite_outputs`)).code).toBe(0);
});

test.each<[string, RegExp]>([
  ['quantize page.tflite -o out.tflite', /HTML/],
  ['quantize cut.tflite -o out.tflite', /cut|truncated|ends/i],
  ['quantize absent.tflite -o out.tflite', /Cannot read 'absent.tflite': no such file/],
  ['quantize model.tflite -o out.tflite --recipe static_wi8_ai9', /static_wi8_ai9/],
  ['quantize model.tflite -o absent/out.tflite', /Cannot write 'absent\/out.tflite'/],
  ['quantize model.tflite -o out.tflite --report absent/r.json', /Cannot write 'absent\/r.json'/],
  ['quantize quantized.tflite -o out.tflite --report r.json', /already/],
  [`${STATIC} --calibration wrong.npy`, /\[4, 9, 9, 3\].*\[1, 8, 8, 3\]/],
  [`${STATIC} --calibration nan.npy`, /NaN.*sample 0 of 'nan.npy'/],
  [`${STATIC} --calibration none.npy`, /no samples/],
  [
    'quantize bundle.litertlm -o out.litertlm -c samples.npy',
    /The .litertlm file is truncated or damaged/,
  ],
  [STATIC, /needs calibration/],
])('bad input exits with 1, one message and no file: %s', async (line, message) => {
  const folder = folderWith({
    ...files,
    'page.tflite': '<!doctype html><title>Sign in</title>',
    'cut.tflite': files['model.tflite'].subarray(0, 700),
    'bundle.litertlm': 'LITERTLM'.padEnd(64),
    'wrong.npy': toNpy(counting([4, 9, 9, 3])),
    'nan.npy': toNpy(counting([4, 8, 8, 3], NaN)),
    'none.npy': toNpy(counting([0, 8, 8, 3])),
  });
  const before = readdirSync(folder);
  const run = await bitpress(folder, line);
  expect(run).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^error: [^\n]+\n$/) });
  expect(run.stderr).toMatch(message);
  expect(readdirSync(folder)).toEqual(before);
});

test.each([
  '',
  'quantise model.tflite',
  'quantize model.tflite',
  `${STATIC} --io int7`,
  `${STATIC} --jobs 0`,
  `${STATIC} --max-bytes lots`,
  'validate model.tflite quantized.tflite',
  'interface model.tflite -o out.tflite',
])('bad usage exits with 2: %j', async (line) => {
  const folder = folderWith(files);
  const run = await bitpress(folder, line);
  expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/help/) });
  expect(existsSync(join(folder, 'out.tflite'))).toBe(false);
});

test('draws a progress bar on a terminal, and clears it', async () => {
  const onTerminal = 'import pty, sys; pty.spawn(sys.argv[1:])';
  const line = `${STATIC} -c samples.npy`.split(' ');
  const run = await runIn(folderWith(files), process.env.BITPRESS_PYTHON!, [
    '-c',
    onTerminal,
    process.execPath,
    commandPath,
    ...line,
  ]);
  expect(run.stdout).toContain('calibrate [########################] 100%');
  expect(run.stdout).toContain('\r\x1b[KWrote out.tflite');
});
