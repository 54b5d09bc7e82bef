import { buildModel, describeModel, inspect, quantize, type ModelDescription } from 'bitpress';
import { strToU8, zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { randomArray } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { convGraph, Graph } from '../../support/models.js';

const base64 = (text: string) => btoa(text);
const labels = zipSync(
  { 'labels.txt': strToU8('cat\ndog\n'), 'vocab.txt': strToU8('a\nb\n') },
  { level: 0 },
);
const LABEL_FILES = { 'labels.txt': ['cat\ndog\n', true], 'vocab.txt': ['a\nb\n', true] };

const everything: ModelDescription = {
  version: 1,
  description: 'all parts',
  operatorCodes: [
    { op: 'CUSTOM', customCode: 'Mine', version: 3 },
    { op: 'GELU', version: 2 },
  ],
  buffers: ['', base64('\x12\x34\x56\x78'), base64('\0<\0<'), base64('note')],
  subgraphs: [
    {
      name: 'main',
      debugMetadataIndex: 2,
      tensors: [
        {
          name: 'x',
          type: 'int8',
          shape: [1, 2],
          shapeSignature: [-1, 2],
          hasRank: true,
          quantization: { scales: [0.5], zeroPoints: [-3], min: [-1], max: [2] },
        },
        {
          name: 'blocks',
          type: 'int4',
          shape: [2, 4],
          buffer: 1,
          quantization: { blocks: { scales: 2, blockSize: 4, blockShape: [1, 4] } },
        },
        { name: 'scales', type: 'float16', shape: [2, 1], buffer: 2 },
        {
          name: 'axes',
          type: 'int4',
          shape: [2, 4],
          buffer: 1,
          quantization: { blocks: { scales: 2, zeroPoints: 2, blockSize: 0, axes: [0] } },
        },
        {
          name: 'custom',
          type: 'int8',
          shape: [],
          isVariable: true,
          quantization: { custom: base64('?') },
        },
        {
          name: 'list',
          type: 'variant',
          shape: [],
          variantSubtypes: [{ type: 'int32', shape: [3], hasRank: true }],
        },
        { name: 'elsewhere', type: 'float32', shape: [9], externalBuffer: 7 },
        {
          name: 'sparse',
          type: 'float32',
          shape: [1, 4],
          buffer: 1,
          sparsity: {
            traversalOrder: [0, 1],
            dimensions: [
              { denseSize: 1 },
              {
                segments: { type: 'uint8', values: [0, 1] },
                indices: { type: 'uint16', values: [3] },
              },
            ],
          },
        },
      ],
      operators: [
        {
          op: 'GELU',
          version: 2,
          inputs: [0],
          outputs: [4],
          options: { approximate: true },
          debugMetadataIndex: 0,
        },
        {
          op: 'CUSTOM',
          customCode: 'Mine',
          version: 3,
          inputs: [4, -1, 1],
          outputs: [5],
          intermediates: [6],
          customOptions: base64('x'.repeat(2000)),
          mutatingVariableInputs: [true, false, false],
        },
      ],
      inputs: [0],
      outputs: [5],
    },
  ],
  signatures: [
    {
      key: 'run',
      subgraph: 0,
      inputs: [{ name: 'in', tensor: 0 }],
      outputs: [{ name: 'out', tensor: 5 }],
    },
  ],
  metadata: [{ name: 'a note', buffer: 3 }],
  metadataBuffers: [3],
  externalBufferGroups: ['weights.bin'],
  externalBuffers: [{ id: 7, group: 0, offset: 2 ** 40, length: 36, packing: 'plain' }],
  zip: Buffer.from(labels).toString('base64'),
};

test('every part of the format survives building and describing', async () => {
  const model = await buildModel(everything);
  expect(await describeModel(model)).toEqual(everything);
  expect(await judge('schema.zip_files', { model })).toEqual(LABEL_FILES);
  const behind = await buildModel(everything, { offsetBuffers: true });
  expect((await describeModel(behind)).subgraphs).toEqual(everything.subgraphs);
});

test('values that JSON lacks survive it', async () => {
  const graph = new Graph();
  const x = graph.input([1], { quantization: { min: [-Infinity], max: [NaN] } });
  graph.output(graph.op('RANDOM_UNIFORM', [x], [1], { seed: '9007199254740993' }));
  const model = await graph.build();
  const text = JSON.stringify(await describeModel(model));
  expect(text).toMatch(/"seed":"9007199254740993".*"-Infinity"/);
  expect(await buildModel(JSON.parse(text) as ModelDescription)).toEqual(model);
});

describe('more than 256 KiB of weights', () => {
  const graph = new Graph();
  const hidden = graph.op(
    'FULLY_CONNECTED',
    [graph.input([1, 601]), graph.random([599, 601]), graph.random([599])],
    [1, 599],
  );
  graph.output(graph.op('FULLY_CONNECTED', [hidden, graph.random([3, 599])], [1, 3]));
  const samples = [[randomArray([1, 601], graph.next)]];
  const places = (model: Uint8Array) =>
    judge('schema.buffer_places', { model }) as Promise<{ position: number; inline: boolean }[]>;

  test('are written inline and aligned, also when they came from behind the flatbuffer', async () => {
    const { model } = await quantize(await graph.build({}, { offsetBuffers: true }), {
      recipe: 'dynamic_wi8_afp32',
    });
    expect(model.length).toBeGreaterThan(256 * 1024);
    expect(
      new Set((await places(model)).map(({ position, inline }) => inline && position % 16)),
    ).toEqual(new Set([0]));
    expect((await inspect(model)).metadata.map(({ name }) => name)).not.toContain(
      'buffer_location',
    );
  });

  test('run the same in LiteRT from behind the flatbuffer', async () => {
    const model = await graph.build({ zip: labels }, { offsetBuffers: true });
    expect((await places(model)).map(({ position, inline }) => [inline, position % 16])).toEqual([
      [false, 0],
      [false, 0],
      [false, 0],
      [true, 0],
    ]);
    expect(await judge('litert.run', { model, samples })).toEqual(
      await judge('litert.run', { model: await graph.build(), samples }),
    );
  });
});

test('metadata and a ZIP of labels survive quantizing, and stale entries are reported', async () => {
  const metadata = [
    { name: 'mine', bytes: strToU8('kept') },
    { name: 'OfflineMemoryAllocation', bytes: new Uint8Array(12) },
  ];
  const plain = await convGraph().build({ metadata });
  // Both ways that a ZIP gets there: with offsets from the file's start, and by `cat`.
  for (const original of [
    await convGraph().build({ metadata, zip: labels }),
    Buffer.concat([plain, labels]),
  ]) {
    const { model, report } = await quantize(original, { recipe: 'weight_only_wi8_afp32' });
    expect(await judge('schema.zip_files', { model })).toEqual(LABEL_FILES);
    const kept = (await inspect(model)).metadata;
    expect(kept).toContainEqual(expect.objectContaining({ name: 'mine', text: 'kept' }));
    expect(kept.map(({ name }) => name)).not.toContain('OfflineMemoryAllocation');
    expect(report.warnings.map(({ code }) => code)).toContain('stale-metadata');
  }
});

test('a ZIP inside the last buffer is not taken for an appended one', async () => {
  const model = await convGraph().build({ metadata: [{ name: 'archive', bytes: labels }] });
  expect((await inspect(model)).files).toEqual([]);
});

test.each<[object, RegExp]>([
  [{ tensors: [{}, { shap: [1] }] }, /subgraphs\[0\]: tensors\[1\]: There is no field 'shap'/],
  [{ tensors: [{ type: 'float' }] }, /no type 'float'/],
  [{ tensors: [{ shape: [1.5] }] }, /1.5 is not an integer/],
  [
    { tensors: [{ name: 'w', shape: [3], data: [1, 2] }] },
    /'w' has 2 values, but shape \[3\] needs 3/,
  ],
  [{ tensors: [{ type: 'int4', data: [8] }] }, /holds 8, which does not fit int4/],
  [{ tensors: [], inputs: ['x'] }, /No tensor is called 'x'/],
  [{ tensors: [{ name: 'x' }, { name: 'x' }], inputs: ['x'] }, /Several tensors are called 'x'/],
  [{ tensors: [], operators: [{ op: 'CONV2D' }] }, /no builtin op 'CONV2D'/],
  [
    { tensors: [], operators: [{ op: 'CONV_2D', options: { stride: 1 } }] },
    /no field 'stride'; its fields are: padding, stride_w/,
  ],
  [
    { tensors: [], operators: [{ op: 'CONV_2D', options: { padding: 'FULL' } }] },
    /cannot be 'FULL'; it takes SAME, VALID/,
  ],
])('a wrong description is refused with its place: %#', async (subgraph, message) => {
  await expect(buildModel({ subgraphs: [subgraph] } as ModelDescription)).rejects.toMatchObject({
    kind: 'bad-argument',
    message: expect.stringMatching(message) as string,
  });
});
