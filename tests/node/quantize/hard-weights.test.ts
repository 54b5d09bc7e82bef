import { describe, expect, test } from 'vitest';

import { convNet, SAME } from '../../support/models.js';
import { bytesOf, dense, model, scaled } from '../../support/tiny-models.js';
import { quantized, recipeOf } from '../../support/quantizing.js';

const grouped = (depth: number) =>
  model((g) =>
    g.op(
      'CONV_2D',
      [g.input([1, 4, 4, 8]), g.random([6, 3, 3, depth]), g.random([6])],
      [1, 4, 4, 6],
      SAME,
    ),
  );

describe('weights', () => {
  test('blocks of zeros and of 1e-9 get normal float16 scales', async () => {
    const values = Array.from(
      { length: 4 * 96 },
      (_, at) => [0, 1e-9, Math.sin(at)][Math.floor(at / 32) % 3]!,
    );
    const outcome = await quantized(
      model((g) =>
        g.op('FULLY_CONNECTED', [g.input([1, 96]), g.constant([4, 96], values), null], [1, 4]),
      ),
      { recipe: 'dynamic_wi4b32_afp32' },
    );
    const { subgraphs, buffers } = outcome.description;
    const blocks = outcome.operands('FULLY_CONNECTED')[1]!.quantization!.blocks!;
    const bytes = bytesOf(buffers![subgraphs[0]!.tensors[blocks.scales as number]!.buffer!]);
    expect(bytes).toHaveLength(2 * 4 * 3);
    for (let at = 0; at < bytes.length; at += 2) {
      expect(bytes.readUint16LE(at)).toBeGreaterThanOrEqual(0x0400);
      expect(bytes.readUint16LE(at)).toBeLessThan(0x7c00);
    }
    expect(await outcome.snrDb()).toBeGreaterThan(15);
  });

  test('blocks that do not divide a row give way to channels, with a warning', async () => {
    const outcome = await quantized(
      model((g) => dense(g, g.input([1, 8]))),
      { recipe: 'dynamic_wi4b32_afp32' },
    );
    expect(outcome.layer('FULLY_CONNECTED').weights).toMatchObject({
      type: 'int4',
      granularity: 'channel',
    });
    expect(outcome.warning('granularity-changed')).toContain('blocks of 32 do not divide');
  });

  test.each(['static_wi8_ai8', 'static_wi8_ai16'])(
    'a weight of 1e-9 keeps its bias of 1 in %s',
    async (recipe) => {
      const source = model((g) =>
        g.op(
          'CONV_2D',
          [g.input([1, 2, 2, 1]), g.constant([2, 1, 1, 1], [1e-9, 1]), g.constant([2], [1, 0])],
          [1, 2, 2, 2],
          SAME,
        ),
      );
      const outcome = await quantized(source, { recipe });
      const [input, weights] = outcome.operands('CONV_2D');
      const [widened, plain] = weights!.quantization!.scales!;
      const largestCode = recipe.endsWith('16') ? 2 ** 38 : 2 ** 30;
      expect(1 / (input!.quantization!.scales![0]! * widened!)).toBeLessThan(largestCode * 1.001);
      expect(plain).toBeCloseTo(1 / 127, 8);
      expect(await outcome.snrDb()).toBeGreaterThan(40);
    },
  );

  test('a shared constant has one copy for each encoding', async () => {
    const source = model((g) => {
      const [x, weights] = [g.input([1, 8]), g.random([8, 8])];
      const named = (name: string, from: number) =>
        g.op('FULLY_CONNECTED', [from, weights, null], { shape: [1, 8], name });
      return [named('a', x), named('b', scaled(g, x, 3)), named('narrow', x), named('kept', x)];
    });
    const recipe = recipeOf(
      { mode: 'int8' },
      { regex: 'narrow', operation: 'FULLY_CONNECTED', mode: 'dynamic', bits: 4 },
      { regex: 'kept', operation: 'FULLY_CONNECTED', mode: 'float' },
    );
    const outcome = await quantized(source, { recipe });
    const weights = [0, 1, 2, 3].map((nth) => outcome.operands('FULLY_CONNECTED', nth)[1]!);
    expect(weights.map(({ type }) => type ?? 'float32')).toEqual([
      'int8',
      'int8',
      'int4',
      'float32',
    ]);
    expect(weights[0]).toBe(weights[1]);
    expect(await outcome.snrDb()).toBeGreaterThan(15);
  });

  test('weights computed at run time become symmetric int8', async () => {
    const outcome = await quantized(
      model((g) => dense(g, g.input([1, 8]), g.op('ABS', [g.input([8, 8])], [8, 8]))),
    );
    expect(outcome.operands('FULLY_CONNECTED')[1]).toMatchObject({
      type: 'int8',
      quantization: { zeroPoints: [0] },
    });
    expect(await outcome.snrDb()).toBeGreaterThan(30);
  });

  test('the int2 forms that LiteRT misreads give way to ones that it runs', async () => {
    const wide = model((g) =>
      g.op('FULLY_CONNECTED', [g.input([1, 64]), g.random([8, 64]), null], [1, 8]),
    );
    const blocks = await quantized(wide, { recipe: 'dynamic_wi2b32_afp32' });
    expect(blocks.warning('granularity-changed')).toContain('skip_checks');
    expect(await blocks.snrDb()).toBeGreaterThan(3);

    const convolution = await quantized(grouped(8), { recipe: 'dynamic_wi2c_afp32' });
    expect(convolution.layer('CONV_2D')).toMatchObject({
      precision: 'weight-only',
      weights: { type: 'int2' },
    });
    expect(await convolution.snrDb()).toBeGreaterThan(3);
  });

  test.each(['int8', 'int16', 'dynamic'] as const)(
    'a grouped convolution runs in %s',
    async (mode) => {
      const outcome = await quantized(grouped(4), {
        recipe: recipeOf({ mode, granularity: 'TENSORWISE' }),
      });
      expect(await outcome.snrDb()).toBeGreaterThan(35);
    },
  );

  test('weight-only takes a constant on the left of BATCH_MATMUL', async () => {
    const source = model((g) => g.op('BATCH_MATMUL', [g.random([4, 8]), g.input([8, 2])], [4, 2]));
    const outcome = await quantized(source, { recipe: 'weight_only_wi8_afp32' });
    expect(outcome.opNames()).toEqual(['DEQUANTIZE', 'BATCH_MATMUL']);
    expect(await outcome.snrDb()).toBeGreaterThan(35);
  });

  test('blocks keep their activation, which the builtin kernel would ignore if fused', async () => {
    const source = model((g) =>
      g.op('FULLY_CONNECTED', [g.input([1, 64]), g.random([8, 64]), null], [1, 8], {
        fused_activation_function: 'RELU',
      }),
    );
    const outcome = await quantized(source, { recipe: 'dynamic_wi4b32_afp32' });
    expect(outcome.opNames()).toEqual(['FULLY_CONNECTED', 'RELU']);
    expect(await outcome.snrDb()).toBeGreaterThan(18);
  });

  test('weights shared along different axes load under XNNPACK', async () => {
    const source = model((g) => {
      const weights = g.random([3, 8]);
      return g.op(
        'BATCH_MATMUL',
        [g.op('FULLY_CONNECTED', [g.input([2, 8]), weights, null], [2, 3]), weights],
        [2, 8],
      );
    });
    const outcome = await quantized(source, {
      recipe: recipeOf({ mode: 'int8', granularity: 'TENSORWISE' }),
    });
    expect(await outcome.snrDb()).toBeGreaterThan(30);
  });

  test('min_weight_elements spares smaller weights', async () => {
    const source = model((g) =>
      g.op('FULLY_CONNECTED', [dense(g, g.input([1, 8])), g.random([9, 8]), null], [1, 9]),
    );
    const { report } = await quantized(source, {
      recipe: recipeOf({ mode: 'dynamic', config: { min_weight_elements: 72 } }),
    });
    expect(report.layers).toMatchObject([{ cause: 'small-weights' }, { precision: 'dynamic' }]);
  });

  test('float16 weights are folded and quantized, and their buffers dropped', async () => {
    const half = await quantized(convNet(1), { recipe: 'float16' });
    const outcome = await quantized(half.model);
    expect(outcome.opNames()).not.toContain('DEQUANTIZE');
    expect(outcome.model.length).toBeLessThan((await quantized(convNet(1))).model.length + 200);
    expect(await outcome.snrDb()).toBeGreaterThan(25);

    const widened = await quantized(half.model, { recipe: 'float32' });
    expect(widened.opNames()).not.toContain('DEQUANTIZE');
    expect(await widened.snrDb()).toBeGreaterThan(100);
  });
});
