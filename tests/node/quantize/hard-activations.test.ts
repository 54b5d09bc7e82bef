import { buildModel, describeModel } from 'bitpress';
import { describe, expect, test } from 'vitest';

import { SAME } from '../../support/models.js';
import { ints } from '../../support/op-cases.js';
import { bytesOf, dense, model, scaled } from '../../support/tiny-models.js';
import {
  floats,
  outputsOnLiteRt,
  quantized,
  recipeOf,
  samplesFor,
} from '../../support/quantizing.js';

describe('activations', () => {
  const boxesAndScores = () =>
    model((g) => {
      const x = g.input([1, 8]);
      const boxes = scaled(g, g.op('ABS', [x], [1, 8]), 640);
      const scores = g.op('LOGISTIC', [scaled(g, x, 5)], { shape: [1, 8], name: 'scores' });
      return g.op(
        'CONCATENATION',
        [boxes, scores],
        { shape: [1, 16], name: 'detections' },
        { axis: 1 },
      );
    });

  test('scores beside boxes earn a warning, whose remedy works', async () => {
    expect((await quantized(boxesAndScores())).warning('few-levels')).toMatch(
      /'scores'.* keeps only 1 level.*no_quantize.*'detections;'/,
    );

    const recipe = recipeOf(
      { mode: 'int8' },
      { regex: 'detections;', operation: 'CONCATENATION', mode: 'float' },
    );
    const wider = await quantized(boxesAndScores(), { recipe, outputType: 'float32' });
    expect(wider.warning('few-levels')).toBeUndefined();
    const [values] = await outputsOnLiteRt(wider.model, wider.samples);
    expect(new Set(values!.filter((_, at) => at % 16 >= 8)).size).toBeGreaterThan(30);
  });

  test.each([-Infinity, -3.4e38])('padding with %d takes the lowest code', async (fill) => {
    const source = model((g) => {
      const inputs = [
        g.input([1, 2, 2, 4]),
        ints(g, [0, 0, 1, 1, 1, 1, 0, 0], [4, 2]),
        g.constant([], [fill]),
      ];
      const pool = {
        padding: 'VALID',
        stride_w: 1,
        stride_h: 1,
        filter_width: 2,
        filter_height: 2,
      };
      return g.op('MAX_POOL_2D', [g.op('PADV2', inputs, [1, 4, 4, 4])], [1, 3, 3, 4], pool);
    });
    const outcome = await quantized(source);
    const stored = outcome.operands('PADV2')[2]!;
    expect(bytesOf(outcome.description.buffers![stored.buffer!]).readInt8(0)).toBe(-128);
    expect(stored.quantization!.scales![0]).toBeLessThan(2.01 / 255);
    expect(await outcome.snrDb()).toBeGreaterThan(40);
  });

  test.each([-Infinity, -1e9, -1e4])('an attention mask of %d stays in float', async (masked) => {
    const source = model((g) => {
      const mask = g.constant([8], [0, 0, 0, 0, masked, masked, masked, masked]);
      const logits = g.op('ADD', [dense(g, g.input([1, 8])), mask], [1, 8]);
      return dense(g, g.op('SOFTMAX', [logits], [1, 8], { beta: 1 }));
    });
    const outcome = await quantized(source);
    expect(outcome.report.layers.map(({ precision }) => precision)).toEqual([
      'int8',
      'float32',
      'float32',
      'int8',
    ]);
    expect(outcome.layer('ADD').reason).toContain('mask');
    expect(await outcome.snrDb()).toBeGreaterThan(30);
  });

  test.each([
    ['LOGISTIC', 1 / 256, -128],
    ['TANH', 1 / 128, 0],
    ['SOFTMAX', 1 / 256, -128],
  ])('%s keeps its fixed output before a CONCATENATION', async (op, scale, zeroPoint) => {
    const source = model((g) => {
      const x = g.input([1, 8]);
      const fixed = g.op(op, [x], [1, 8], op === 'SOFTMAX' ? { beta: 1 } : undefined);
      return g.op('CONCATENATION', [fixed, scaled(g, x, 3)], [1, 16], { axis: 1 });
    });
    const outcome = await quantized(source);
    expect(outcome.operands(op)[1]!.quantization).toMatchObject({
      scales: [scale],
      zeroPoints: [zeroPoint],
    });
    expect(outcome.opNames()).toEqual([op, 'MUL', 'QUANTIZE', 'CONCATENATION']);
    expect(await outcome.snrDb()).toBeGreaterThan(35);
  });

  test('MAXIMUM shares one encoding between unlike ranges', async () => {
    const source = await model((g) =>
      g.op('MAXIMUM', [g.input([1, 8]), scaled(g, g.input([1, 8]), 100)], [1, 8]),
    );
    const outcome = await quantized(source, { samples: await samplesFor(source, 8, [0, 1]) });
    const [small, large, result] = outcome
      .operands('MAXIMUM')
      .map(({ quantization }) => quantization);
    expect(small).toEqual(result);
    expect(large).toEqual(result);
    expect(await outcome.snrDb()).toBeGreaterThan(35);
  });

  test.each(['static_wi8_ai8', 'static_wi8_ai16'])(
    'dead and tiny activations load in %s',
    async (recipe) => {
      const source = model((g) => {
        const x = g.input([1, 8]);
        const dead = g.op('SUB', [x, x], { shape: [1, 8], name: 'dead' });
        const tiny = g.op('ADD', [dead, scaled(g, x, 1e-7)], [1, 8]);
        const faint = g.op(
          'FULLY_CONNECTED',
          [dead, g.random([8, 8]), g.constant([8], Array<number>(8).fill(1e-8))],
          [1, 8],
        );
        const parts = [g.op('SOFTMAX', [tiny], [1, 8], { beta: 1 }), faint, dense(g, dead), x];
        return parts.reduce((sum, part) => g.op('ADD', [sum, part], [1, 8]));
      });
      const outcome = await quantized(source, { recipe });
      expect(outcome.warning('constant-activation')).toContain("'dead'");
      expect(await outcome.snrDb()).toBeGreaterThan(30);
    },
  );

  test('a numerator near zero, on which the kernel overflows, keeps DIV in float', async () => {
    const source = await model((g) => {
      const divisor = g.op(
        'ADD',
        [g.op('ABS', [g.input([1, 8])], [1, 8]), g.constant([], [0.1])],
        [1, 8],
      );
      return g.op('DIV', [g.input([1, 8]), divisor], [1, 8]);
    });
    const outcome = await quantized(source, { samples: await samplesFor(source, 64) });
    expect(outcome.layer('DIV').reason).toContain('overflows');
    expect(await outcome.snrDb()).toBeGreaterThan(25);
  });

  test('a divisor that can round to zero keeps DIV in float', async () => {
    const outcome = await quantized(
      model((g) => dense(g, g.op('DIV', [g.constant([], [1]), g.input([1, 8])], [1, 8]))),
      { io: 'float32' },
    );
    expect(outcome.layer('DIV')).toMatchObject({ precision: 'float32', cause: 'operands' });
    await expect(
      outputsOnLiteRt(outcome.model, [[floats([1, 8], Array<number>(8).fill(1e-3))]]),
    ).resolves.toHaveLength(1);
  });
});

describe('ops without an integer kernel', () => {
  const withNormalization = () =>
    model((g) => {
      const x = g.op(
        'CONV_2D',
        [g.input([1, 2, 2, 4]), g.random([4, 1, 1, 4]), g.random([4])],
        [1, 2, 2, 4],
        SAME,
      );
      return g.op('LOCAL_RESPONSE_NORMALIZATION', [x], [1, 2, 2, 4], {
        radius: 2,
        bias: 1,
        alpha: 0.5,
        beta: 0.75,
      });
    });

  test('stay in float with their options and a reason', async () => {
    const outcome = await quantized(withNormalization());
    expect(outcome.layer('LOCAL_RESPONSE_NORMALIZATION')).toMatchObject({
      cause: 'no-kernel',
      reason: 'LiteRT has no int8 kernel for LOCAL_RESPONSE_NORMALIZATION',
    });
    expect(outcome.ops()[2]!.options).toMatchObject({ radius: 2, bias: 1, alpha: 0.5, beta: 0.75 });
    expect(await outcome.snrDb()).toBeGreaterThan(30);
  });

  test('are refused for an integer-only target', async () => {
    await expect(
      quantized(withNormalization(), { target: { integerOnly: true } }),
    ).rejects.toMatchObject({
      kind: 'unsupported',
      message: expect.stringContaining('no int8 kernel for LOCAL_RESPONSE_NORMALIZATION') as string,
    });
  });

  test.each(['static_wi8_ai8', 'dynamic_wi8_afp32'])(
    'an unknown custom op survives %s',
    async (recipe) => {
      const description = await describeModel(
        await model((g) => dense(g, g.op('SIN', [dense(g, g.input([1, 8]))], [1, 8]))),
      );
      Object.assign(description.subgraphs[0]!.operators![1]!, {
        op: 'CUSTOM',
        customCode: 'Mystery',
        customOptions: Uint8Array.of(1, 2, 3),
      });
      delete description.operatorCodes;
      const outcome = await quantized(buildModel(description), { recipe });
      expect(outcome.ops().find(({ op }) => op === 'CUSTOM')).toMatchObject({
        customCode: 'Mystery',
        customOptions: 'AQID',
      });
      expect(outcome.report.layers.map(({ cause }) => cause)).toEqual(
        recipe.startsWith('static')
          ? [undefined, 'no-kernel', 'not-calibrated']
          : [undefined, 'no-weights', undefined],
      );
      expect(outcome.layer('Mystery').reason).toBe("'Mystery' is a custom op");
      expect(outcome.warning('not-validated')).toMatch(/Only the part.*lies behind op \d/);
    },
  );
});
