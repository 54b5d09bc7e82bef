import { checkTarget, quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';

import { convGraph, convNet, Graph } from '../../support/models.js';
import { bytesOf, dense, model } from '../../support/tiny-models.js';
import { floats, quantized, recipeOf } from '../../support/quantizing.js';

describe('the file', () => {
  test('a dynamic batch survives, through SHAPE and RESHAPE', async () => {
    const batched = (shape: number[]) => ({ shape, shapeSignature: [-1, ...shape.slice(1)] });
    const source = model((g) => {
      const x = g.input([1, 8], batched([1, 8]));
      const y = g.op('FULLY_CONNECTED', [x, g.random([8, 8]), null], batched([1, 8]));
      return g.op(
        'RESHAPE',
        [y, g.op('SHAPE', [x], { shape: [2], type: 'int32' }, { out_type: 'INT32' })],
        batched([1, 8]),
      );
    });
    const outcome = await quantized(source, { io: 'float32' });
    const { tensors } = outcome.description.subgraphs[0]!;
    expect(tensors.filter(({ shapeSignature }) => shapeSignature?.[0] === -1)).toHaveLength(5);
    const batch = floats(
      [8, 8],
      outcome.samples.flatMap(([input]) => [...(input!.data as Float32Array)]),
    );
    expect(await outcome.snrDb([[batch]])).toBeGreaterThan(30);

    const fixed = await quantized(source, { target: { batchSize: 8 } });
    expect(fixed.report.outputs[0]!.shape).toEqual([8, 8]);
    expect(
      fixed.description.subgraphs[0]!.tensors.some(({ shapeSignature }) => shapeSignature?.length),
    ).toBe(false);
    expect(await fixed.snrDb([[batch]])).toBeGreaterThan(30);
  });

  test.each(['float32', 'int8', 'uint8', 'int16'] as const)(
    'names, order and signatures survive %s ports',
    async (io) => {
      const g = new Graph(1);
      const [left, right] = [g.input([1, 8], { name: 'left' }), g.input([1, 8], { name: 'right' })];
      const sum = g.op('ADD', [dense(g, right), left], { shape: [1, 8], name: 'sum' });
      const product = g.op('MUL', [sum, right], { shape: [1, 8], name: 'product' });
      g.output(product);
      g.output(sum);
      const ports = (tensors: Record<string, number>) =>
        Object.entries(tensors).map(([name, tensor]) => ({ name, tensor }));
      const signatures = [
        {
          key: 'mix',
          inputs: ports({ b: right, a: left }),
          outputs: ports({ s: sum, p: product }),
        },
      ];
      const outcome = await quantized(g.build({ signatures }), { io });

      const { inputs, outputs } = outcome.report;
      expect([...inputs, ...outputs].map(({ name, type }) => `${name} ${type}`)).toEqual(
        ['left', 'right', 'product', 'sum'].map((name) => `${name} ${io}`),
      );
      const { tensors } = outcome.description.subgraphs[0]!;
      const [signature] = outcome.description.signatures!;
      expect(
        [...signature!.inputs, ...signature!.outputs].map(
          ({ name, tensor }) => `${name}=${tensors[tensor as number]!.name}`,
        ),
      ).toEqual(['b=right', 'a=left', 's=sum', 'p=product']);
      expect(await outcome.snrDb()).toBeGreaterThan(25);
    },
  );

  test.each([undefined, 'same'])(
    'tensors that are all named %s get their own ranges',
    async (name) => {
      const graph = convGraph(1);
      for (const tensor of graph.subgraph.tensors) tensor.name = name;
      expect(await (await quantized(graph.build())).snrDb()).toBeGreaterThan(25);
    },
  );

  test('metadata survives, and large weights are written inline', async () => {
    const g = new Graph(1);
    g.output(g.op('FULLY_CONNECTED', [g.input([1, 600]), g.random([600, 600]), null], [1, 600]));
    const source = await g.build({ metadata: [{ name: 'notes', bytes: Uint8Array.of(1, 2, 3) }] });
    const outcome = await quantized(source, { recipe: 'dynamic_wi8_afp32' });
    expect(outcome.description.metadata!.map(({ name }) => name)).toEqual([
      'notes',
      'min_runtime_version',
    ]);
    expect((await checkTarget(outcome.model, 'micro')).problems.map(({ code }) => code)).toEqual([
      'hybrid',
    ]);
  });

  test.each([
    ['static_wi8_ai8', 'FULLY_CONNECTED', 4, '2.10.0'],
    ['static_wi8_ai16', 'FULLY_CONNECTED', 7, '2.10.0'],
    ['static_wi4_ai8', 'FULLY_CONNECTED', 10, '2.20.0'],
    ['static_wi4_ai16', 'FULLY_CONNECTED', 13, '2.18.0'],
    ['dynamic_wi8_afp32', 'FULLY_CONNECTED', 12, '2.17.0'],
    ['dynamic_wi2c_afp32', 'FULLY_CONNECTED', 14, '2.21.0'],
    ['weight_only_wi8_afp32', 'DEQUANTIZE', 5, '2.7.0'],
    ['weight_only_wi4_afp32', 'DEQUANTIZE', 6, '2.18.0'],
    ['float16', 'DEQUANTIZE', 3, '1.15.0'],
  ])('%s gives %s version %i and runtime %s', async (recipe, op, version, runtime) => {
    const outcome = await quantized(
      model((g) => dense(g, g.input([1, 8]))),
      { recipe },
    );
    expect(outcome.ops()[0]).toMatchObject({ op, version });
    expect(outcome.report.minRuntimeVersion).toBe(runtime);
    const { metadata = [], buffers = [] } = outcome.description;
    const entry = metadata.find(({ name }) => name === 'min_runtime_version')!;
    expect(bytesOf(entry.bytes ?? buffers[entry.buffer!]).toString()).toBe(
      runtime.padEnd(16, '\0'),
    );
  });
});

describe('a result that would be unchanged', () => {
  const unchanged = (text: string) => ({
    kind: 'unchanged',
    message: expect.stringContaining(text) as string,
  });

  test('a model that is int8 already', async () => {
    const { model: int8 } = await quantized(convNet(1));
    await expect(quantize(int8, { recipe: 'dynamic_wi8_afp32' })).rejects.toMatchObject(
      unchanged('already'),
    );
  });

  test.each(['dynamic_wi8_afp32', 'float16'])('%s applied twice', async (recipe) => {
    const once = await quantize(await convNet(1), { recipe });
    await expect(quantize(once.model, { recipe })).rejects.toMatchObject(unchanged('already'));
  });

  test('a recipe that matches nothing', async () => {
    const recipe = recipeOf({ mode: 'dynamic', regex: 'no such layer' });
    await expect(quantize(await convNet(1), { recipe })).rejects.toMatchObject(
      unchanged('no such layer'),
    );
  });

  test('a model without weights, or with only its ports to quantize', async () => {
    const sine = () => model((g) => g.op('SIN', [g.input([1, 8])], [1, 8]));
    await expect(quantized(sine(), { recipe: 'dynamic_wi8_afp32' })).rejects.toMatchObject(
      unchanged('no weights'),
    );
    await expect(quantized(sine())).rejects.toMatchObject(unchanged('no int8 kernel for SIN'));
  });
});
