import { estimateSize, quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';

import { convNet } from '../../support/models.js';
import { floats, quantized, recipeOf } from '../../support/quantizing.js';
import { dense, model, scaled } from '../../support/tiny-models.js';

test('the report describes layers, ports and the file', async () => {
  const source = await model((g) =>
    g.op('SIN', [dense(g, g.input([1, 8], { name: 'x' }))], { shape: [1, 8], name: 'y' }),
  );
  const samples = [[floats([1, 8], [0, 0.1, 0.2, 0.5, 1, 1.5, 2, 2.55])]];
  const { report, model: result } = await quantized(source, { samples, outputType: 'float32' });
  expect(report).toMatchObject({
    version: 1,
    originalBytes: source.length,
    bytes: result.length,
    precisions: { int8: 1, float32: 1 },
    conversions: 1,
    layers: [
      {
        op: 'FULLY_CONNECTED',
        index: 0,
        floatBytes: 4 * 72,
        bytes: 64 + 4 * 8,
        weights: { type: 'int8' },
      },
      { op: 'SIN', index: 2, floatIndex: 1, name: 'y', scope: 'y;', cause: 'no-kernel' },
    ],
    inputs: [
      { name: 'x', type: 'int8', scale: expect.closeTo(0.01, 7) as number, zeroPoint: -128 },
    ],
    outputs: [{ name: 'y', type: 'float32' }],
    validation: { samples: 1 },
  });
});

test('the SNR that is reported is the one that LiteRT gives', async () => {
  const outcome = await quantized(convNet(2));
  expect(Math.abs(outcome.report.validation!.worstSnrDb - (await outcome.snrDb()))).toBeLessThan(3);
  expect(outcome.warning('useless-output')).toBeUndefined();
});

describe('a poor result', () => {
  /** The output is the input, recovered from under an offset that takes up most of the codes. */
  const buried = (offset: number, alsoInput = false) =>
    model((g) => {
      const x = g.input([1, 8]);
      const sum = g.op('ADD', [x, g.constant([], [offset])], { shape: [1, 8], name: 'culprit' });
      const output = g.op('SUB', [sum, g.constant([], [offset])], [1, 8]);
      return alsoInput ? [output, scaled(g, x, 2)] : output;
    });

  test('is refused, with the worst layers named', async () => {
    await expect(quantized(buried(120), { allowDegraded: false })).rejects.toMatchObject({
      kind: 'degraded',
      message: expect.stringMatching(/SNR \d+\.\d dB.*'culprit'/s) as string,
    });
  });

  test('earns a warning where that is allowed', async () => {
    expect((await quantized(buried(1e5))).warning('useless-output')).toContain('SNR 0.0 dB');
  });

  test('is refused for one useless output beside a good one', async () => {
    await expect(quantized(buried(1e5, true), { allowDegraded: false })).rejects.toMatchObject({
      kind: 'degraded',
      message: expect.stringContaining("output 'sub_4'") as string,
    });
  });

  test('is told by its weights when there are no samples', async () => {
    const codes = async (recipe: string) =>
      (await quantize(await convNet(1), { recipe, runtimeCheck: false })).report.warnings.map(
        ({ code }) => code,
      );
    expect(await codes('dynamic_wi2c_afp32')).toContain('coarse-weights');
    expect(await codes('dynamic_wi8_afp32')).not.toContain('coarse-weights');
  });
});

test.each([
  ['dynamic_wi8_afp32', 0],
  ['weight_only_wi4_afp32', 0],
  ['float16', 0],
  ['static_wi8_ai8', 64],
])('the size of %s is estimated to %i bytes', async (recipe, tolerance) => {
  const { source, model: result } = await quantized(convNet(1), { recipe });
  expect(Math.abs((await estimateSize(source, recipe)) - result.length)).toBeLessThanOrEqual(
    tolerance,
  );
});

test('neighbours of unlike precision get one conversion each', async () => {
  const modes = ['int8', 'int16', 'dynamic', 'int8'] as const;
  const source = model((g) =>
    modes.reduce(
      (x, _, at) =>
        g.op('FULLY_CONNECTED', [x, g.random([8, 8]), null], { shape: [1, 8], name: `layer${at}` }),
      g.input([1, 8]),
    ),
  );
  const recipe = recipeOf(
    ...modes.map((mode, at) => ({ mode, regex: `layer${at}`, operation: 'FULLY_CONNECTED' })),
  );
  const outcome = await quantized(source, { recipe });
  expect(
    outcome
      .opNames()
      .map((name) => name[0])
      .join(''),
  ).toBe('QFQFDFQFD');
  expect(await outcome.snrDb()).toBeGreaterThan(30);
});

test("another model's statistics are refused", async () => {
  const statistics = { model_qsvs: { elsewhere: { min: [0], max: [1] } } };
  await expect(quantize(await convNet(1), { statistics })).rejects.toMatchObject({
    kind: 'bad-data',
    message: expect.stringContaining("'elsewhere'") as string,
  });
});
