import { describe, expect, test } from 'vitest';

import { convNet } from '../../support/models.js';
import { quantized, recipeOf } from '../../support/quantizing.js';
import { dense, model } from '../../support/tiny-models.js';

const oneLayer = () => model((g) => dense(g, g.input([1, 8])));
const refusal = (kind: string, text: string) => ({
  kind,
  message: expect.stringContaining(text) as string,
});

describe('TFLite Micro', () => {
  const target = 'micro';

  test.each(['static_wi4_ai8', 'weight_only_wi8_afp32'])(
    '%s gets one scale a tensor',
    async (recipe) => {
      const outcome = await quantized(oneLayer(), { recipe, target });
      expect(outcome.layer('FULLY_CONNECTED').weights!.granularity).toBe('tensor');
      expect(outcome.warning('granularity-changed')).toContain('TFLite Micro');
    },
  );

  test.each(['dynamic_wi8_afp32', 'dynamic_wi2c_afp32', 'float16'])(
    '%s is refused',
    async (recipe) => {
      await expect(quantized(oneLayer(), { recipe, target })).rejects.toMatchObject(
        refusal('unchanged', 'TFLite Micro'),
      );
    },
  );

  test('an op with only a float kernel stays in float', async () => {
    const source = await model((g) => g.op('EXP', [dense(g, g.input([1, 8]))], [1, 8]));
    expect((await quantized(source)).layer('EXP').precision).toBe('int8');
    expect((await quantized(source, { target })).layer('EXP').cause).toBe('target');
  });

  test('a missing op is refused', async () => {
    const source = model((g) => g.op('GELU', [dense(g, g.input([1, 8]))], [1, 8]));
    await expect(quantized(source, { target })).rejects.toMatchObject(
      refusal('unsupported', 'GELU'),
    );
  });
});

test('per-tensor FULLY_CONNECTED leaves convolutions per channel', async () => {
  const outcome = await quantized(convNet(1), { target: { perTensorFullyConnected: true } });
  expect(outcome.operands('FULLY_CONNECTED')[1]!.quantization!.scales).toHaveLength(1);
  expect(outcome.layer('CONV_2D').weights!.granularity).toBe('channel');
  expect(await outcome.snrDb()).toBeGreaterThan(25);
});

test('an old runtime gets the forms that it has', async () => {
  const target = { oldestRuntimeVersion: '2.3.0' };
  const dynamic = await quantized(oneLayer(), { recipe: 'dynamic_wi8_afp32', target });
  expect(dynamic.layer('FULLY_CONNECTED').weights!.granularity).toBe('tensor');
  expect(dynamic.report.minRuntimeVersion).toMatch(/^(1\.14|2\.3)\.0$/);

  const source = model((g) => g.op('EXP', [dense(g, g.input([1, 8]))], [1, 8]));
  expect((await quantized(source, { target })).layer('EXP').reason).toContain(
    'needs runtime 2.13.0',
  );
});

test('a fixed batch size cannot change', async () => {
  await expect(quantized(oneLayer(), { target: { batchSize: 4 } })).rejects.toMatchObject(
    refusal('unsupported', '[1, 8]'),
  );
});

test('skip_checks writes a form that LiteRT lacks, with a warning', async () => {
  const spec = {
    mode: 'dynamic',
    granularity: 'BLOCKWISE_32',
    config: { skip_checks: true },
  } as const;
  const source = model((g) =>
    g.op('FULLY_CONNECTED', [g.input([1, 32]), g.random([8, 32]), null], [1, 8]),
  );
  const outcome = await quantized(source, { recipe: recipeOf(spec) });
  expect(outcome.layer('FULLY_CONNECTED').weights).toMatchObject({ type: 'int8', blockSize: 32 });
  expect(outcome.warning('unchecked-op')).toContain('int8 weights in blocks');
});
