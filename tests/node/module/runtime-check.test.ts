import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { checkRuntime, type NdArray, quantize, runnableOps } from 'bitpress';
import { expect, test } from 'vitest';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import { projectRoot, runIn } from '../../support/command.ts';
import { folderWith, withSignatures } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import { convNet, Graph } from '../../support/models.ts';
import { comparison, doubling, int8, wideSamples } from '../../support/runtime-faults.ts';

const model = await convNet();
const random = seededRandom(3);
const images = Array.from({ length: 4 }, () => [randomArray([1, 8, 8, 3], random)]);

async function snrOnLiteRt(original: Uint8Array, result: Uint8Array, samples: NdArray[][]) {
  const valuesOf = async (own: Uint8Array): Promise<number[]> =>
    (await judge('litert.run', { model: own, samples })).flatMap(([{ data }]: any) => [...data]);
  const [expected, found] = [await valuesOf(original), await valuesOf(result)];
  const energy = (values: number[]) => values.reduce((sum, value) => sum + value ** 2, 0);
  return 10 * Math.log10(energy(expected) / energy(found.map((value, at) => value - expected[at])));
}

test.each([
  { recipe: 'weight_only_wi8_afp32' },
  { recipe: 'static_wi8_ai8' },
  { recipe: 'static_wi8_ai8', io: 'uint8' },
  { recipe: 'static_wi8_ai16' },
] as const)("with %j its figure is that of LiteRT's native build", async (options) => {
  const { model: result } = await quantize(model, {
    ...options,
    calibration: images,
    allowDegraded: true,
  });
  const check = await checkRuntime(model, result, { data: images });
  expect(check).toMatchObject({ status: 'pass', samples: 4, synthetic: false });
  expect(Math.abs(check.snrDb! - (await snrOnLiteRt(model, result, images)))).toBeLessThan(2);
  expect(check.speed).toBe(check.originalMs! / check.ms!);
});

test('a result that our interpreter runs well and LiteRT wrongly is a disagreement', async () => {
  const check = await checkRuntime(await comparison(), await comparison(2), { data: wideSamples });
  expect(check).toMatchObject({ status: 'fail', cause: 'disagreement', samples: 32 });
  expect(check.outputs![0].snrDb).toBeLessThan(3);
  expect(check.outputs![0].interpreterSnrDb).toBeGreaterThan(15);
});

test('a result that is as poor in both is no disagreement', async () => {
  const check = await checkRuntime(model, await convNet(2));
  expect(check).toMatchObject({ status: 'pass', synthetic: true });
  expect(check.snrDb).toBeLessThan(15);
  expect(check.outputs![0].interpreterSnrDb).toBeCloseTo(check.snrDb!, 1);
});

test('where our interpreter lacks an op, the runtime alone finds a collapse', async () => {
  const lacking = (factor: number) => {
    const graph = new Graph();
    const scaled = graph.op('MUL', [graph.input([1, 64]), graph.constant([1], [factor])], [1, 64]);
    const key = graph.constant([1], [7], { type: 'int32' });
    const results = [[1, 64], { type: 'uint8' as const, shape: [1] }];
    return graph.output(graph.ops('HASHTABLE_LOOKUP', [key, key, scaled], results)[0]).build();
  };
  expect(await runnableOps()).not.toContain('HASHTABLE_LOOKUP');
  const check = async (factor: number) =>
    checkRuntime(await lacking(1), await lacking(factor), { data: wideSamples });
  expect(await check(0.1)).toMatchObject({ status: 'fail', cause: 'collapse' });
  expect(await check(0.9)).toMatchObject({ status: 'pass', snrDb: expect.closeTo(20, 3) });
});

test('a failed load, delegate and inference are each noticed', async () => {
  const original = await doubling();
  const failure = async (result: Promise<Uint8Array>) => {
    const { status, cause, summary } = await checkRuntime(original, await result);
    return `${status} ${cause}: ${summary}`;
  };
  expect(await failure(doubling({ version: 99 }))).toMatch(/^fail load: .*ADD.*99/);

  const shapeless = new Graph();
  const flat = shapeless.op('RELU', [shapeless.input([1, 64])], {});
  const weights = shapeless.constant([64, 64], new Int8Array(4096).fill(1), int8(1, [64, 64]));
  shapeless.output(shapeless.op('FULLY_CONNECTED', [flat, weights, null], [1, 64]));
  expect(await failure(shapeless.build())).toMatch(/^fail delegate: /);

  const negative = new Graph();
  const codes = negative.op('QUANTIZE', [negative.input([1, 64])], int8(0.01));
  negative.output(negative.op('RSQRT', [codes], int8(0.1)));
  expect(await failure(negative.build())).toMatch(/^fail inference: .*Rsqrt/i);
  expect(await failure(doubling())).toMatch(/^pass/);
});

test('every signature is run, with ports of any type', async () => {
  const own = await withSignatures({
    encode: { z: { type: 'int64', shape: [1, 3] }, a: { type: 'bool', shape: [2] } },
    decode: { x: { shape: [1, 5] } },
  });
  const { outputs } = await checkRuntime(own, own);
  expect(outputs!.map(({ signature, name, snrDb }) => [signature, name, snrDb])).toEqual([
    ['encode', 'z', 200],
    ['encode', 'a', 200],
    ['decode', 'x', 200],
  ]);
});

test('it says why it could not run', async () => {
  const graph = new Graph();
  graph.output(
    graph.op('CUSTOM', [graph.input([1, 4])], [1, 4], undefined, { customCode: 'Mine' }),
  );
  const causeOf = async (own: Uint8Array, options = {}) => {
    const { status, cause } = await checkRuntime(own, own, options);
    return `${status} ${cause}`;
  };
  expect(await causeOf(await graph.build())).toBe('skipped custom-op');
  expect(await causeOf(await doubling({ version: 99 }))).toBe('skipped original');
  expect(await causeOf(model, { wasmFolder: folderWith() })).toBe('skipped not-installed');
});

const SCRIPT = `
  import { checkRuntime } from './wasm/dist/node.js';
  const before = Object.keys(globalThis).join();
  const { status, cause } = await checkRuntime('model.tflite', 'model.tflite');
  console.log(status, cause, Object.keys(globalThis).join() === before);`;

test.each([
  [true, 'pass undefined true\n'],
  [false, 'skipped not-installed true\n'],
])('installed: %s, it leaves no log or global, and lets Node exit', async (isInstalled, stdout) => {
  const folder = folderWith({
    'model.tflite': model,
    'main.js': SCRIPT,
    'package.json': '{"type":"module"}',
  });
  cpSync(join(projectRoot, 'wasm/dist'), join(folder, 'wasm/dist'), { recursive: true });
  mkdirSync(join(folder, 'node_modules'));
  for (const name of readdirSync(join(projectRoot, 'node_modules'))) {
    if (name === '@litertjs' && !isInstalled) continue;
    symlinkSync(join(projectRoot, 'node_modules', name), join(folder, 'node_modules', name));
  }
  const outcome = await runIn(folder, 'env', ['-u', 'NODE_PATH', process.execPath, 'main.js']);
  expect(outcome).toEqual({ code: 0, stdout, stderr: '' });
});

test('cancelling stops it', async () => {
  const controller = new AbortController();
  const onProgress = () => setTimeout(() => controller.abort(new Error('Enough')));
  const check = checkRuntime(model, model, { signal: controller.signal, onProgress });
  await expect(check).rejects.toThrow('Enough');
  expect((await checkRuntime(model, model)).status).toBe('pass');
});
