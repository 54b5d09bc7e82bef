import {
  buildModel,
  changeInterface,
  inspect,
  type InterfaceType,
  type NdArray,
  type TensorDescription,
} from 'bitpress';
import { strToU8 } from 'fflate';
import { describe, expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';

const SHAPE = [1, 4];
const floats = (...values: number[]) => ({
  type: 'float32',
  shape: SHAPE,
  data: Float32Array.from(values),
});
const samples = [[floats(-1, 0.5, 0.25, 1), floats(0.5, 0.5, -0.75, 0)]];
const SUMS_AND_DIFFERENCES = [
  [-0.5, 1, -0.5, 1],
  [-1.5, 0, 1, 1],
];

const encoded = (type: InterfaceType): TensorDescription => ({
  type,
  shape: SHAPE,
  ...(type !== 'float32' && {
    quantization: { scales: [1 / 16], zeroPoints: [type === 'int8' ? -5 : 0] },
  }),
});

/** The sum and difference of two inputs, computed in `core` behind a float interface. */
function graphOf(core: InterfaceType, prefix = '') {
  const graph = new Graph(1, prefix);
  const named = (name: string) => ({ name: prefix + name, shape: SHAPE });
  const inputs = ['b', 'a'].map((name) => graph.input(SHAPE, named(name)));
  const inner =
    core === 'float32'
      ? inputs
      : inputs.map((input) => graph.op('QUANTIZE', [input], encoded(core)));
  for (const [op, name] of [
    ['ADD', 'sum'],
    ['SUB', 'difference'],
  ]) {
    const result = graph.op(op, inner, core === 'float32' ? named(name) : encoded(core), {
      pot_scale_int16: false,
    });
    graph.output(core === 'float32' ? result : graph.op('DEQUANTIZE', [result], named(name)));
  }
  return graph;
}

function signatureOf(key: string, subgraph: number, prefix = '') {
  const ports = (...names: string[]) =>
    names.map((name) => ({ name: name.toUpperCase(), tensor: prefix + name }));
  return { key, subgraph, inputs: ports('a', 'b'), outputs: ports('difference', 'sum') };
}

const modelOf = (core: InterfaceType) =>
  graphOf(core).build({
    signatures: [signatureOf('run', 0)],
    metadata: [{ name: 'mine', bytes: strToU8('kept') }],
  });
const opsOf = async (model: Uint8Array, subgraph = 0) =>
  (await inspect(model)).subgraphs[subgraph].operators.map(({ op }) => op).join(' ');

async function outputsOf(model: Uint8Array, inputs = samples) {
  const [results]: NdArray<Float32Array>[][] = await judge('litert.run', {
    model,
    samples: inputs,
  });
  return results.map(({ data }) => [...data]);
}

describe.each<[InterfaceType, InterfaceType[]]>([
  ['int8', ['int8', 'uint8', 'float32', 'uint8', 'int8', 'float32']],
  ['int16', ['int16', 'float32']],
])('a model that computes in %s', (core, steps) => {
  const OPS = {
    float32: 'QUANTIZE QUANTIZE ADD DEQUANTIZE SUB DEQUANTIZE',
    uint8: 'QUANTIZE QUANTIZE ADD QUANTIZE SUB QUANTIZE',
  } as Record<string, string>;

  test(`goes through ${steps.join(', ')} with the same results, names, order and metadata`, async () => {
    let model = await modelOf(core);
    for (const io of steps) {
      ({ model } = await changeInterface(model, { io }));
      const { inputs, outputs, metadata } = await inspect(model);
      const zeroPoint = { float32: undefined, int8: -5, uint8: 123, int16: 0 }[io];
      expect(
        [...inputs, ...outputs].map((port) => [
          port.tensorName,
          port.name,
          port.type,
          port.zeroPoint,
        ]),
      ).toEqual(
        ['b', 'a', 'sum', 'difference'].map((name) => [name, name.toUpperCase(), io, zeroPoint]),
      );
      expect(metadata[0].text).toBe('kept');
      expect((await opsOf(model)).split(' ').sort()).toEqual(
        (OPS[io] ?? 'ADD SUB').split(' ').sort(),
      );
      expect(await outputsOf(model)).toEqual(SUMS_AND_DIFFERENCES);
    }
  });
});

test('inputs and outputs change separately', async () => {
  const { model, inputs, outputs } = await changeInterface(await modelOf('int8'), {
    inputType: 'uint8',
  });
  expect([inputs[0].type, outputs[0].type]).toEqual(['uint8', 'float32']);
  const both = await changeInterface(model, { outputType: 'int8' });
  expect([both.inputs[0].type, both.outputs[0].type]).toEqual(['uint8', 'int8']);
  expect(await outputsOf(both.model)).toEqual(SUMS_AND_DIFFERENCES);
});

test('every signature changes', async () => {
  const subgraphs = [graphOf('int8').subgraph, graphOf('int8', 'second/').subgraph];
  const original = await buildModel({
    subgraphs,
    signatures: [signatureOf('first', 0), signatureOf('second', 1, 'second/')],
  });
  const { model } = await changeInterface(original, { io: 'int8' });
  expect(await opsOf(model, 1)).toBe('ADD SUB');
  const inputs = { B: samples[0][0], A: samples[0][1] };
  const outputs = await judge('litert.run_signature', { model, signature: 'second', inputs });
  expect(outputs).toEqual({
    SUM: floats(...SUMS_AND_DIFFERENCES[0]),
    DIFFERENCE: floats(...SUMS_AND_DIFFERENCES[1]),
  });
});

test('a float model gets uint8 ends from given scales, and loses them again', async () => {
  const given = { scale: 1 / 32, zeroPoint: 100 };
  const { model, inputs } = await changeInterface(await modelOf('float32'), {
    io: 'uint8',
    parameters: { a: given, B: given, sum: given, difference: given },
  });
  expect(inputs).toMatchObject([{ tensorName: 'b', type: 'uint8', ...given }, { tensorName: 'a' }]);
  expect(await opsOf(model)).toBe('DEQUANTIZE DEQUANTIZE ADD SUB QUANTIZE QUANTIZE');
  expect(await outputsOf(model)).toEqual(SUMS_AND_DIFFERENCES);
  expect(await opsOf((await changeInterface(model, { io: 'float32' })).model)).toBe('ADD SUB');
});

test('ends that other ops read too, or that share a tensor, keep their results', async () => {
  const graph = new Graph();
  const x = graph.input(SHAPE);
  const inner = graph.op('QUANTIZE', [x], encoded('int8'));
  const [first, second] = [1, 2].map(() => graph.op('DEQUANTIZE', [inner], SHAPE));
  const doubled = graph.op('QUANTIZE', [graph.op('ADD', [first, x], SHAPE)], encoded('int8'));
  const original = await graph
    .output(first, second, graph.op('DEQUANTIZE', [doubled], SHAPE), second)
    .build();
  const inputs = [[samples[0][0]]];
  for (const io of ['int8', 'uint8'] as const) {
    const changed = await changeInterface(original, { io });
    expect(changed.outputs.map(({ type }) => type)).toEqual(Array(4).fill(io));
    expect(await outputsOf(changed.model, inputs)).toEqual(await outputsOf(original, inputs));
  }
});

test('a constant that is listed as an input stays as it is', async () => {
  const graph = new Graph();
  const constant = graph.constant(SHAPE, [1, 2, 3, 4], encoded('int8'));
  graph.output(graph.op('ADD', [graph.input(SHAPE, encoded('int8')), constant], encoded('int8')));
  const subgraph = { ...graph.subgraph, inputs: [...graph.subgraph.inputs, constant] };
  const changed = await changeInterface(await buildModel({ subgraphs: [subgraph] }), {
    io: 'float32',
  });
  expect((await inspect(changed.model)).inputs.map(({ type }) => type)).toEqual([
    'float32',
    'int8',
  ]);
});

test('token ids stay integers', async () => {
  const graph = new Graph();
  const table = graph.constant([2, 4], Array<number>(8).fill(1), {
    ...encoded('int8'),
    shape: [2, 4],
  });
  const row = graph.op('GATHER', [table, graph.input([1], { type: 'int32' })], encoded('int8'));
  const { inputs, outputs } = await changeInterface(await graph.output(row).build(), {
    io: 'uint8',
  });
  expect([inputs[0].type, outputs[0].type]).toEqual(['int32', 'uint8']);
});

test.each<[InterfaceType, object, string, RegExp]>([
  [
    'int8',
    { io: 'int16' },
    'unsupported',
    /Input 'b' cannot become int16: the model computes it in int8/,
  ],
  [
    'int16',
    { outputType: 'uint8' },
    'unsupported',
    /Output 'sum' cannot become uint8: the model computes it in int16/,
  ],
  ['float32', { io: 'int8' }, 'unsupported', /Input 'b' cannot become int8: .* give a scale/],
  ['int8', { io: 'float32' }, 'unchanged', /Nothing to change/],
  ['int8', { io: 'int32' }, 'bad-argument', /not "int32"/],
  ['int8', {}, 'bad-argument', /Give a type/],
  [
    'int8',
    { io: 'int8', parameters: { c: { scale: 1 } } },
    'bad-argument',
    /given for 'c', but no input or output/,
  ],
  [
    'float32',
    { io: 'uint8', parameters: { b: { scale: 0 } } },
    'bad-argument',
    /scale of 'b' must be positive/,
  ],
  [
    'float32',
    { io: 'uint8', parameters: { b: { scale: 1, zeroPoint: -1 } } },
    'bad-argument',
    /cannot be -1 in uint8/,
  ],
])('a %s model refuses %j', async (core, options, kind, message) => {
  await expect(changeInterface(await modelOf(core), options)).rejects.toMatchObject({
    kind,
    message: expect.stringMatching(message) as string,
  });
});
