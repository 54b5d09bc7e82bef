// What `quantize` does with the official runtime's finding.
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compress, quantize, type Report, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import { bitpress, projectRoot } from '../../support/command.ts';
import { folderWith } from '../../support/data.ts';
import { Graph } from '../../support/models.ts';

function dense(inputs: number, outputs: number) {
  const graph = new Graph();
  const weights = graph.random([outputs, inputs], {}, 0.1);
  return graph
    .output(graph.op('FULLY_CONNECTED', [graph.input([1, inputs]), weights, null], [1, outputs]))
    .build();
}

const model = await dense(256, 128);
const calibration = randomArray([64, 256], seededRandom(1));
const chosenOf = ({ auto }: Report) => auto!.candidates.find(({ chosen }) => chosen)!.name;

/**
 * The real runtime, whose delegate also fails on every model under `bytes`. The planner avoids the
 * faults that are known, so none of those can stand in for the next one.
 */
function failingBelow(bytes: number) {
  const real = join(projectRoot, 'node_modules/@litertjs/core/wasm');
  const wasmFolder = folderWith();
  const fault = `
    const original = ModuleFactory;
    ModuleFactory = async (options) => {
      const wasm = await original(options);
      const loadModel = (...given) => {
        if (given[2] < ${bytes}) console.error('The delegate failed to prepare');
        return wasm.loadModel(...given);
      };
      return Object.create(wasm, { loadModel: { value: loadModel } });
    };`;
  for (const name of readdirSync(real)) {
    const [from, to] = [join(real, name), join(wasmFolder, name)];
    if (name.endsWith('.js')) writeFileSync(to, `${readFileSync(from, 'utf8')}\n${fault}`);
    else symlinkSync(from, to);
  }
  return { wasmFolder };
}

test('the report has the figure and the speed, and the file is the same without the check', async () => {
  const checked = await quantize(model, { calibration });
  const unchecked = await quantize(model, { calibration, runtimeCheck: false });
  const { runtime, validation } = checked.report;
  expect(runtime).toMatchObject({ status: 'pass', samples: 4, synthetic: false });
  expect(Math.abs(runtime!.snrDb! - validation!.snrDb)).toBeLessThan(3);
  expect(runtime!.speed).toBeGreaterThan(0);
  expect(unchecked.report.runtime).toMatchObject({ status: 'skipped', cause: 'turned-off' });
  expect(checked.model).toEqual(unchecked.model);
});

test('under auto, a fault rules the candidate out', async () => {
  const { report } = await quantize(model, {
    calibration,
    runtimeCheck: failingBelow(0.4 * model.length),
  });
  expect(chosenOf(report)).toBe('float16');
  expect(report).toMatchObject({ runtime: { status: 'pass' }, verdict: { status: 'pass' } });
  expect(report.auto!.candidates[0].finding).toMatch(/XNNPACK delegate fails/);
});

test.each(['auto', 'dynamic_wi8_afp32'])(
  'under %s, a fault that remains refuses the result',
  async (recipe) => {
    const output = join(folderWith(), 'result.tflite');
    const options = { recipe, calibration, runtimeCheck: failingBelow(model.length), output };
    const report = { runtime: { status: 'fail', cause: 'delegate' }, verdict: { status: 'fail' } };
    const message = expect.stringMatching(/XNNPACK delegate fails.*--allow-degraded/);
    await expect(quantize(model, options)).rejects.toMatchObject({
      kind: 'degraded',
      message,
      report,
    });
    expect(existsSync(output)).toBe(false);

    const allowed = await quantize(model, { ...options, allowDegraded: true });
    expect(allowed.report).toMatchObject(report);
    expect(allowed.report.warnings.map(({ code }) => code)).toContain('runtime-fault');
    expect(readFileSync(output).length).toBe(allowed.report.bytes);
  },
);

test('it says why a result was not run', async () => {
  const micro = await quantize(model, { calibration, target: 'micro' });
  expect(micro.report.runtime).toMatchObject({ status: 'skipped', cause: 'target' });
  const tables = await compress(micro.model, { bits: 3, allowDegraded: true });
  expect(tables.report.runtime).toMatchObject({ status: 'skipped', cause: 'target' });
  const large = await quantize(await dense(4096, 2048), { recipe: 'dynamic_wi8_afp32' });
  expect(large.report.runtime).toMatchObject({ status: 'skipped', cause: 'size' });
});

test('the command prints it', async () => {
  const folder = folderWith({ 'model.tflite': model, 'a.npy': toNpy(calibration) });
  const line = 'quantize model.tflite -o small.tflite -c a.npy';
  expect((await bitpress(folder, line)).stdout).toMatch(
    /^LiteRT.js gives \d+\.\d dB on 4 samples, at [\d.]+ times the original's speed in WebAssembly\.$/m,
  );
  expect((await bitpress(folder, `${line} --no-runtime-check`)).stdout).toContain(
    'Not run on LiteRT: the check is turned off.',
  );
});
