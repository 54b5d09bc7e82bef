import { buildModel, inspect, inspectTensor, type TensorDescription } from 'bitpress';
import { strToU8, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { inspectionText } from '../../../wasm/src/cli/inspection-text.js';
import { judge } from '../../support/judge.mjs';
import { convGraph, convNet } from '../../support/models.js';

const modelOf = (...tensors: TensorDescription[]) => buildModel({ subgraphs: [{ tensors }] });

async function annotatedModel() {
  const bytes: Uint8Array = await judge('schema.image_metadata', {
    name: 'Tiny',
    mean: [127.5],
    std: [1, 2, 3],
  });
  return convGraph().build({
    metadata: [
      { name: 'TFLITE_METADATA', bytes },
      { name: 'min_runtime_version', bytes: strToU8('1.5.0\0\0\0') },
    ],
    signatures: [
      {
        key: 'classify',
        inputs: [{ name: 'pixels', tensor: 'image' }],
        outputs: [{ name: 'odds', tensor: 'scores' }],
      },
    ],
    zip: zipSync({ 'labels.txt': strToU8('cat\n') }),
  });
}

test('an inspection gives the graph, the signature, the metadata and the appended files', async () => {
  const model = await annotatedModel();
  const inspection = await inspect(model);
  const input = {
    name: 'pixels',
    tensorName: 'image',
    shape: [1, 8, 8, 3],
    colorSpace: 'rgb',
    normalization: { mean: [127.5], std: [1, 2, 3] },
  };
  expect(inspection).toMatchObject({
    bytes: model.length,
    precision: 'float',
    minRuntimeVersion: '1.5.0',
    about: { name: 'Tiny' },
    inputs: [input],
    signatures: [{ key: 'classify', inputs: [input], outputs: [{ name: 'odds' }] }],
    files: [{ name: 'labels.txt', bytes: 4 }],
  });
  const [{ tensors, operators }] = inspection.subgraphs;
  expect(operators[0]).toMatchObject({
    op: 'CONV_2D',
    inputs: [0, 1, 2],
    outputs: [3],
    options: { padding: 'SAME', fused_activation_function: 'RELU', dilation_w_factor: 1 },
  });
  expect(tensors[1]).toMatchObject({ role: 'constant', bytes: 16 * 27 * 4, consumers: [0] });
  expect(tensors[3]).toMatchObject({ role: 'activation', producer: 0, consumers: [1] });
  expect(inspection.buffers[tensors[1].buffer].tensors).toEqual([{ subgraph: 0, tensor: 1 }]);
  expect(inspection.operatorCodes[0]).toEqual({ index: 0, op: 'CONV_2D', version: 1, uses: 1 });
});

test('a TFLITE_METADATA entry that cannot be read hides nothing else', async () => {
  const inspection = await inspect(
    await convGraph().build({
      metadata: [{ name: 'TFLITE_METADATA', bytes: strToU8('garbage!') }],
    }),
  );
  expect(inspection).toMatchObject({ inputs: [{ name: 'image' }], metadata: [{ bytes: 8 }] });
});

test('the text has one line a fact, with indices and names', async () => {
  const text = inspectionText(await inspect(await annotatedModel()));
  expect(text).toMatch(
    /^ +input +"pixels" +tensor 0 +float32 +\[1, 8, 8, 3\] +mean=\[127.5\] std=\[1, 2, 3\] rgb$/m,
  );
  expect(text).toMatch(/^ +op 1 +DEPTHWISE_CONV_2D +v1 +\[3, 4, 5\] -> \[6\] .*padding=SAME/m);
  expect(text).toMatch(
    /^ +tensor 1 +constant +float32 +\[16, 3, 3, 3\] +1.7 kB +"constant_1" buffer=1$/m,
  );
  expect(inspectionText(await inspect(await modelOf({ name: 'two\nlines' })))).toContain(
    '"two\\nlines"',
  );
});

test.each<[TensorDescription['type'], TensorDescription['data'], unknown]>([
  ['float32', [1.5, -2, 0], Float32Array.of(1.5, -2, 0)],
  ['float64', [1.5, -2, 1e-3], Float64Array.of(1.5, -2, 1e-3)],
  ['float16', Uint16Array.of(0x3e00, 0xc000, 1), Float32Array.of(1.5, -2, 2 ** -24)],
  ['bfloat16', Uint16Array.of(0x3fc0, 0xc000, 0), Float32Array.of(1.5, -2, 0)],
  ['float8_e4m3fn', Uint8Array.of(0x7e, 0xc0, 1), Float32Array.of(448, -2, 2 ** -9)],
  ['float8_e5m2', Uint8Array.of(0x7b, 0xc0, 1), Float32Array.of(57344, -2, 2 ** -16)],
  ['int2', [1, -2, -1], Int8Array.of(1, -2, -1)],
  ['int4', [7, -8, -1], Int8Array.of(7, -8, -1)],
  ['uint4', [15, 8, 0], Uint8Array.of(15, 8, 0)],
  ['int16', [32767, -32768, 0], Int16Array.of(32767, -32768, 0)],
  ['uint32', [2 ** 32 - 1, 1, 0], Uint32Array.of(2 ** 32 - 1, 1, 0)],
  ['int64', BigInt64Array.of(2n ** 62n + 1n, -1n, 0n), BigInt64Array.of(2n ** 62n + 1n, -1n, 0n)],
  ['bool', [true, false, true], Uint8Array.of(1, 0, 1)],
  ['string', ['größe', '', 'c'], ['größe', '', 'c']],
])('a %s constant is decoded, whole and in a window', async (type, data, expected) => {
  const model = await modelOf({ type, shape: [3], data });
  const { stored, real } = await inspectTensor(model, 0);
  expect(stored).toEqual(expected);
  expect(real).toEqual(
    type === 'string' ? undefined : Float32Array.from(expected as number[], Number),
  );
  expect((await inspectTensor(model, 0, { start: 1, count: 9 })).stored).toEqual(
    (expected as number[]).slice(1),
  );
});

test('complex numbers come as pairs', async () => {
  const model = await modelOf({ type: 'complex64', shape: [2], data: [1, 2, 3, 4] });
  expect((await inspectTensor(model, 0, { start: 1 })).stored).toEqual(Float32Array.of(3, 4));
});

test.each([
  [0, [0, 0.5, 4, 6], { min: Float32Array.of(0, 4), max: Float32Array.of(0.5, 6) }],
  [1, [0, 2, 1, 6], { min: Float32Array.of(0, 2), max: Float32Array.of(1, 6) }],
])('scales along axis %i give real values and channel ranges', async (axis, real, ranges) => {
  const quantization = { scales: [0.5, 2], zeroPoints: [1, 1], axis };
  const detail = await inspectTensor(
    await modelOf({ name: 'w', type: 'int8', shape: [2, 2], data: [1, 2, 3, 4], quantization }),
    'w',
  );
  expect(detail).toMatchObject({
    scales: Float32Array.of(0.5, 2),
    zeroPoints: Int32Array.of(1, 1),
    real: Float32Array.from(real),
    channels: { axis, ...ranges },
  });
});

test('block scales and zero points are applied', async () => {
  const model = await modelOf(
    {
      type: 'uint4',
      shape: [1, 4],
      data: [1, 2, 3, 4],
      quantization: { blocks: { scales: 1, zeroPoints: 2, blockSize: 2 } },
    },
    { type: 'float16', shape: [1, 2], data: [0.5, 4] },
    { type: 'int8', shape: [1, 2], data: [0, 8] },
  );
  expect(await inspectTensor(model, 0, { start: 1 })).toMatchObject({
    quantization: { granularity: 'block', count: 2, blockSize: 2 },
    real: Float32Array.of(1, -20, -16),
  });
});

test('statistics and histogram leave out what is not finite', async () => {
  const model = await modelOf({ shape: [7], data: [0, 1, 1, 2, 6, NaN, -Infinity] });
  expect(await inspectTensor(model, 0, { bins: 3, count: 0 })).toMatchObject({
    statistics: {
      min: 0,
      max: 6,
      mean: 2,
      standardDeviation: expect.closeTo(Math.sqrt(4.4), 9) as number,
      zeros: 1,
      nonFinite: 2,
    },
    histogram: { min: 0, max: 6, counts: [3, 1, 1] },
  });
  expect((await inspectTensor(model, 0, { bins: 2, range: [1, 3] })).histogram?.counts).toEqual([
    3, 2,
  ]);
});

test('an empty constant has no channels, however long its other axes', async () => {
  const tensors: TensorDescription[] = [{ shape: [4], data: [1, 2, 3, 4] }];
  const model = await buildModel({
    subgraphs: [{ tensors: [...tensors, { shape: [2 ** 24, 0], buffer: 1 }] }],
  });
  const { notDecodable, channels } = await inspectTensor(model, 1);
  expect([notDecodable, channels]).toEqual([undefined, undefined]);
});

test('a depthwise weight has its channels on the last axis', async () => {
  expect((await inspectTensor(await convNet(), 4)).channels).toMatchObject({
    axis: 3,
    min: { length: 16 },
  });
});

test.each<[TensorDescription, RegExp]>([
  [{ shape: [2] }, /not a constant/],
  [{ type: 'resource' }, /resource is a handle/],
  [{ externalBuffer: 1 }, /another file/],
  [{ type: 'int8', data: [1], quantization: { custom: 'AA==' } }, /custom quantization/],
])('a tensor without values says why: %#', async (tensor, reason) => {
  const { notDecodable, stored } = await inspectTensor(await modelOf(tensor), 0);
  expect([notDecodable, stored]).toEqual([expect.stringMatching(reason), undefined]);
});

test('a tensor that is not there is refused', async () => {
  const model = await convNet();
  await expect(inspectTensor(model, 99)).rejects.toThrow(/no tensor 99: the subgraph has 14/);
  await expect(inspectTensor(model, 'nothing')).rejects.toThrow(/No tensor is called 'nothing'/);
  await expect(inspectTensor(model, 0, { subgraph: 1 })).rejects.toThrow(/no subgraph 1/);
});
