import { buildModel, inspect, inspectTensor, quantize, type TensorDescription } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { randomArray, seededRandom, snrDb } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { convGraph, convNet, Graph, SAME } from '../../support/models.js';

const samplesOf = (shape: number[]) =>
  [1, 2, 3, 4].map((seed) => [randomArray(shape, seededRandom(seed))]);
/** The very samples that results are compared on, so that no clipping blurs the comparison. */
const calibrationOf = (shape: number[]) => ({
  type: 'float32' as const,
  shape: [4, ...shape.slice(1)],
  data: Float32Array.from(samplesOf(shape).flatMap(([{ data }]) => [...data])),
});
const normalized = async (model: Uint8Array) =>
  (await quantize(model, { recipe: 'float32' })).model;
const opsOf = async (model: Uint8Array) =>
  (await inspect(model)).subgraphs[0].operators.map(({ op }) => op);

async function agreementDb(a: Uint8Array, b: Uint8Array, shape: number[]) {
  const outputs = async (model: Uint8Array) => {
    const results: { data: Float32Array }[][] = await judge('litert.run', {
      model,
      samples: samplesOf(shape),
      kernels: 'builtin',
    });
    return results.flat().flatMap(({ data }) => [...data]);
  };
  return snrDb(await outputs(a), await outputs(b));
}

const codes = (graph: Graph, count: number, limit = 127) =>
  Array.from({ length: count }, () => Math.round((2 * graph.next() - 1) * limit));
const SHAPE = [8, 1, 1, 8];
const INPUT = [1, 4, 4, 8];
const perChannel = { scales: [1, 2, 3, 4, 5, 6, 7, 8].map((step) => step / 1000) };

/** Blocks of 1 x 4 along the last axis, of which every row keeps one. */
function sparseWeight(graph: Graph, type: TensorDescription['type']) {
  const dense = (denseSize: number) => ({ denseSize });
  const kept = {
    segments: { values: [0, 1, 2, 3, 4, 5, 6, 7, 8] },
    indices: { type: 'uint8' as const, values: [0, 1, 1, 0, 1, 0, 0, 1] },
  };
  const sparsity = {
    traversalOrder: [0, 1, 2, 3, 4],
    blockMap: [3],
    dimensions: [dense(8), dense(1), dense(1), kept, dense(4)],
  };
  return graph.op(
    'DENSIFY',
    [graph.constant(SHAPE, randomArray([32], graph.next).data, { type, sparsity })],
    { shape: SHAPE, type },
  );
}

const dequantized = (graph: Graph, stored: number) => graph.op('DEQUANTIZE', [stored], SHAPE);

/** With the agreement to expect: a hybrid kernel also rounds its input. */
const WEIGHTS: [string, (graph: Graph) => number, number][] = [
  ['float16', (graph) => dequantized(graph, graph.random(SHAPE, { type: 'float16' })), Infinity],
  ['sparse', (graph) => sparseWeight(graph, 'float32'), Infinity],
  ['sparse float16', (graph) => dequantized(graph, sparseWeight(graph, 'float16')), Infinity],
  [
    'int8 behind DEQUANTIZE',
    (graph) =>
      dequantized(
        graph,
        graph.constant(SHAPE, codes(graph, 64), {
          type: 'int8',
          quantization: { ...perChannel, zeroPoints: codes(graph, 8, 9) },
        }),
      ),
    Infinity,
  ],
  [
    'int4 behind DEQUANTIZE',
    (graph) =>
      dequantized(
        graph,
        graph.constant(SHAPE, codes(graph, 64, 7), {
          type: 'int4',
          quantization: { scales: [0.1] },
        }),
      ),
    Infinity,
  ],
  [
    'int8 in a hybrid op',
    (graph) => graph.constant(SHAPE, codes(graph, 64), { type: 'int8', quantization: perChannel }),
    40,
  ],
  [
    'the older hybrid uint8',
    (graph) =>
      graph.constant(
        SHAPE,
        codes(graph, 64).map((code) => code & 255),
        { type: 'uint8', quantization: { scales: [0.01] } },
      ),
    40,
  ],
];

describe.each(WEIGHTS)('a weight stored as %s', (name, weightIn, leastDb) => {
  const graph = new Graph();
  // As converters write it. LiteRT.js misreads sparse float16 weights beside a float32 bias.
  const bias =
    name === 'sparse float16'
      ? graph.op('DEQUANTIZE', [graph.random([8], { type: 'float16' }, 0.1)], [8])
      : undefined;
  graph.output(
    graph.op(
      'CONV_2D',
      [graph.input(INPUT), weightIn(graph), bias ?? graph.random([8], {}, 0.1)],
      INPUT,
      SAME,
    ),
  );

  test('is folded to float32, and what held it is dropped', async () => {
    const original = await graph.build();
    const model = await normalized(original);
    const { subgraphs, buffers, precision } = await inspect(model);
    expect(subgraphs[0].operators.map(({ op }) => op)).toEqual(['CONV_2D']);
    expect(subgraphs[0].tensors.map(({ type }) => type)).toEqual(Array(4).fill('float32'));
    expect(
      buffers.flatMap(({ bytes, tensors }) => (tensors.length > 0 ? bytes : [])).sort(),
    ).toEqual([256, 32]);
    expect(model.length).toBeLessThan(original.length + 512);
    expect(precision).toBe('float');
    expect(await agreementDb(original, model, INPUT)).toBeGreaterThanOrEqual(leastDb);
  });

  test('is then quantized as any weight', async () => {
    const original = await graph.build();
    const { model } = await quantize(original, {
      recipe: 'static_wi8_ai8',
      calibration: calibrationOf(INPUT),
    });
    expect(await opsOf(model)).toEqual(['CONV_2D']);
    expect(await agreementDb(original, model, INPUT)).toBeGreaterThan(30);
  });
});

test('a float16 buffer that two subgraphs share is folded once', async () => {
  const subgraphs = [1, 2].map(() => {
    const graph = new Graph();
    const weight = dequantized(graph, graph.tensor({ shape: SHAPE, type: 'float16', buffer: 1 }));
    return graph.output(
      graph.op('CONV_2D', [graph.input(INPUT), weight, graph.random([8])], INPUT, SAME),
    ).subgraph;
  });
  const model = await normalized(
    await buildModel({ subgraphs, buffers: ['', new Uint8Array(128).fill(60)] }),
  );
  const inspection = await inspect(model);
  expect(
    inspection.buffers.filter(({ bytes }) => bytes === 256).map(({ tensors }) => tensors.length),
  ).toEqual([2]);
  const names = inspection.subgraphs.flatMap(({ tensors }) => tensors.map(({ name }) => name));
  expect(new Set(names).size).toBe(8);
});

test('a hybrid op loses the version and the option that only its integer weights needed', async () => {
  const graph = new Graph();
  const weight = graph.constant([2, 2], [1, 2, 3, 4], {
    type: 'int8',
    quantization: { scales: [1] },
  });
  const inputs = [graph.input([1, 2]), weight, graph.random([2])];
  graph.output(
    graph.op(
      'FULLY_CONNECTED',
      inputs,
      [1, 2],
      { asymmetric_quantize_inputs: true },
      { version: 9 },
    ),
  );
  const [op] = (await inspect(await normalized(await graph.build()))).subgraphs[0].operators;
  expect(op).toMatchObject({ version: 1, options: { asymmetric_quantize_inputs: false } });
});

test('int4 blocks are folded with their scales', async () => {
  const graph = new Graph();
  const stored = codes(graph, 128, 7);
  const scales = [0.5, 0.25, 2, 1];
  const blocks = { scales: graph.constant([2, 2], scales, { type: 'float16' }), blockSize: 32 };
  const weight = graph.constant([2, 64], stored, {
    name: 'w',
    type: 'int4',
    quantization: { blocks },
  });
  const model = await normalized(
    await graph.output(graph.op('FULLY_CONNECTED', [graph.input([1, 64]), weight], [1, 2])).build(),
  );
  expect((await inspectTensor(model, 'w')).stored).toEqual(
    Float32Array.from(stored, (code, index) => (code || 0) * scales[index >> 5]),
  );
  expect((await inspect(model)).subgraphs[0].tensors).toHaveLength(3);
});

test.each([
  ['no names', () => undefined],
  ['one name', () => 'same'],
])('a model with old op codes, no signature and %s works like any other', async (_name, nameOf) => {
  const graph = convGraph();
  for (const tensor of graph.subgraph.tensors) tensor.name = nameOf();
  const options = { recipe: 'static_wi8_ai8', calibration: calibrationOf([1, 8, 8, 3]) };
  const { model } = await quantize(
    await judge('schema.with_old_op_codes', { model: await graph.build() }),
    options,
  );
  expect(
    await agreementDb((await quantize(await convNet(), options)).model, model, [1, 8, 8, 3]),
  ).toBe(Infinity);

  const { signatures, subgraphs, inputs } = await inspect(model);
  expect(signatures.map(({ key }) => key)).toEqual(['serving_default']);
  expect(inputs[0].name).toBe(nameOf() ?? 'tensor_0_0');
  expect(new Set(subgraphs[0].tensors.map(({ name }) => name)).size).toBe(
    subgraphs[0].tensors.length,
  );
});

test('a model that is already int8 is said to be', async () => {
  const { model } = await quantize(await convNet(), {
    recipe: 'static_wi8_ai8',
    calibration: calibrationOf([1, 8, 8, 3]),
  });
  expect((await inspect(model)).precision).toBe('quantized');
  await expect(quantize(model, { recipe: 'dynamic_wi8_afp32' })).rejects.toMatchObject({
    kind: 'unchanged',
    message: expect.stringContaining('already quantized') as string,
  });
});
