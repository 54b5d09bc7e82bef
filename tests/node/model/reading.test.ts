import { execFileSync } from 'node:child_process';
import { closeSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import {
  buildModel,
  describeModel,
  inspect,
  inspectTensor,
  type ModelDescription,
  type TensorDescription,
} from 'bitpress';
import { strToU8, zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../support/data.js';
import { judge } from '../../support/judge.mjs';
import { convGraph, convNet, Graph } from '../../support/models.js';

/** A file of zeros that takes no room, with `pieces` written into it. */
function sparseFile(size: number, pieces: [position: number, bytes: Uint8Array][]) {
  const path = join(folderWith(), `${size}.tflite`);
  const file = openSync(path, 'w');
  ftruncateSync(file, size);
  for (const [position, bytes] of pieces) writeSync(file, bytes, 0, bytes.length, position);
  closeSync(file);
  return path;
}

const refusal = (model: Uint8Array) =>
  inspect(model).then(
    () => 'accepted',
    (error: Error & { kind: string }) => `${error.kind}: ${error.message}`,
  );
const unchecked = (model: ModelDescription) => buildModel(model, { check: false });
const withTensor = (tensor: TensorDescription) => ({
  subgraphs: [{ tensors: [{ name: 't', ...tensor }] }],
});
const latin1 = (text: string) => Buffer.from(text, 'latin1');

describe('a file that is not a model', () => {
  test.each([
    ['', /is empty/],
    ['\x08\x08\x12\x07pytorch\x1a\x032.1', /an ONNX model/],
    ['\x89HDF\r\n\x1a\n\0\0\0\0', /a Keras \(HDF5\) model/],
    [Buffer.from(zipSync({ 'metadata.json': strToU8('{}') })).toString('latin1'), /a Keras model/],
    ['\n\n<!DOCTYPE html>\n<html lang="en">', /an HTML page/],
    [
      'version https://git-lfs.github.com/spec/v1\noid sha256:00\n',
      /Git LFS pointer.*git lfs pull/,
    ],
    ['\x93NUMPY\x01\0v\0', /a NumPy array/],
    ['twelve bytes', /not a .tflite model/],
  ])('is named: %#', async (contents, message) => {
    expect(await refusal(latin1(contents))).toMatch(message);
  });

  test('a truncated one says where it ends', async () => {
    const model = await convGraph().build({
      zip: zipSync({ 'labels.txt': strToU8('cat\ndog\n'.repeat(20)) }, { level: 0 }),
    });
    for (const size of [5, 8, 100, 1500, 6000, model.length - 400, model.length - 150]) {
      expect(await refusal(model.subarray(0, size))).toMatch(
        new RegExp(`^malformed: .*truncated.* ends at byte ${size}\\b`),
      );
    }
    expect(await refusal(model.subarray(0, -3))).toMatch(/ZIP archive .* truncated/);
  });
});

test.each([
  ['field', /field 12 of Conv2DOptions, which is newer/],
  ['options', /type 250 of Operator.builtin_options, which is newer/],
  ['type', /value 99 of Tensor.type, which is newer/],
])('a newer %s is refused by name', async (part, message) => {
  expect(await refusal(await judge('schema.with_newer', { model: await convNet(), part }))).toMatch(
    message,
  );
});

test('a newer op code is kept', async () => {
  const graph = new Graph();
  const model = await graph.output(graph.op('BUILTIN_300', [graph.input([1])], [1])).build();
  expect((await describeModel(model)).subgraphs[0].operators?.[0].op).toBe('BUILTIN_300');
});

test('op codes in the old field alone, and unaligned buffers, read like any other', async () => {
  const model = await convNet();
  expect(await describeModel(await judge('schema.with_old_op_codes', { model }))).toEqual(
    await describeModel(model),
  );
});

describe('a damaged model', () => {
  const op = (operator: object) => ({
    subgraphs: [{ tensors: [{}, { data: [1] }], operators: [{ op: 'ABS', ...operator }] }],
  });
  const sparse = (indices: number[], segments = [0, 1]) =>
    withTensor({
      shape: [4],
      data: [1],
      sparsity: {
        traversalOrder: [0],
        dimensions: [{ segments: { values: segments }, indices: { values: indices } }],
      },
    });

  test.each<[ModelDescription, RegExp]>([
    [{ subgraphs: [] }, /has no subgraph/],
    [{ ...withTensor({}), buffers: [new Uint8Array(4)] }, /buffer 0 must exist and be empty/],
    [withTensor({ buffer: 7 }), /tensor 0 't'.*buffer 7, but there are 1/],
    [withTensor({ shape: [2, -1] }), /negative extent/],
    [withTensor({ shape: [2], shapeSignature: [-1, 2] }), /shape signature/],
    [
      { ...withTensor({ shape: [3], buffer: 1 }), buffers: ['', new Uint8Array(8)] },
      /need 12 bytes, but its buffer has 8/,
    ],
    [
      withTensor({ shape: [2, 3], quantization: { scales: [1, 1], axis: 1 } }),
      /2 scales along axis 1 of shape \[2, 3\]/,
    ],
    [withTensor({ shape: [2, 3], quantization: { scales: [1, 1], axis: 2 } }), /no axis 2/],
    [
      withTensor({ shape: [3], quantization: { scales: [1, 1, 1], zeroPoints: [0, 0] } }),
      /3 scales but 2 zero points/,
    ],
    [
      withTensor({ shape: [2, 32], quantization: { blocks: { scales: 5, blockSize: 32 } } }),
      /tensor 5, but there are 1/,
    ],
    [
      withTensor({ shape: [2, 32], quantization: { blocks: { scales: 0, blockSize: 0 } } }),
      /block size is 0/,
    ],
    [
      withTensor({
        shape: [2],
        data: [1, 2],
        quantization: { blocks: { scales: 0, blockSize: 2 } },
      }),
      /2 block scales, but needs 1/,
    ],
    [sparse([4]), /an index outside the shape/],
    [sparse([0], [0, 2]), /broken segments/],
    [sparse([0, 1], [0, 2]), /need 8 bytes/],
    [op({ inputs: [2] }), /op 0 \(ABS\).*tensor 2/],
    [op({ outputs: [-1] }), /tensor -1/],
    [op({ outputs: [1] }), /writes to tensor 1, which is a constant/],
    [op({ op: 'IF', options: { then_subgraph_index: 3 } }), /subgraph 3, but there are 1/],
    [op({ op: 'WHILE', optionsType: '' }), /lacks its options/],
    [op({ op: 'CALL_ONCE' }), /calls itself/],
    [{ subgraphs: [{ tensors: [], outputs: [0] }] }, /outputs of subgraph 0/],
    [
      {
        ...withTensor({}),
        signatures: [{ key: 's', inputs: [{ name: 'x', tensor: 4 }], outputs: [] }],
      },
      /signature 's'.*tensor 4/,
    ],
    [{ ...withTensor({}), metadata: [{ name: 'm', buffer: 9 }] }, /metadata.*buffer 9/],
  ])('is refused with the place and the fault: %#', async (model, message) => {
    const text = await refusal(await unchecked(model));
    expect(text).toMatch(/^malformed: /);
    expect(text).toMatch(message);
  });
});

describe('limits', () => {
  const INSPECT = `import('bitpress').then(({ inspect }) => inspect(process.argv[1]))
    .catch(({ kind, message }) => console.log(kind + ': ' + message))`;

  /** In a process that may use 10 seconds of CPU time and 128 MiB of engine memory. */
  function cappedRefusal(model: Uint8Array, size = model.length) {
    const node = [
      process.execPath,
      '--wasm-max-mem-pages=2048',
      '-e',
      INSPECT,
      sparseFile(size, [[0, model]]),
    ];
    return execFileSync('sh', ['-c', 'ulimit -t 10 && exec "$@"', 'sh', ...node], {
      encoding: 'utf8',
    }).trim();
  }

  test('file size', async () => {
    expect(cappedRefusal(await convNet(), 2 ** 36 + 1)).toMatch(
      /^limit: .*68719476737 bytes; the limit is 68719476736/,
    );
  });

  test.each(['tensors', 'operators'])('count of %s', async (part) => {
    const model = await judge('schema.repeated', { part, count: 1_000_001 });
    expect(cappedRefusal(model)).toBe(`limit: The model has 1000001 ${part}; the limit is 1000000`);
  });

  test('a small file that unfolds into ten gigabytes of names', async () => {
    const model = await judge('schema.repeated', {
      part: 'tensors',
      count: 100_000,
      name_bytes: 100_000,
    });
    expect(cappedRefusal(model)).toMatch(/^limit: The model unfolds/);
  });

  test('rank and element count', async () => {
    const shaped = async (shape: number[]) => refusal(await unchecked(withTensor({ shape })));
    expect(await shaped(Array<number>(8).fill(1))).toBe('accepted');
    expect(await shaped(Array<number>(9).fill(1))).toMatch(/^limit: .*9 axes; the limit is 8/);
    expect(await shaped([2 ** 17, 2 ** 16])).toBe('accepted');
    expect(await shaped([2 ** 17, 2 ** 16 + 1])).toMatch(/^limit: .*8589934592 elements/);
    expect(await shaped(Array<number>(8).fill(2 ** 31 - 1))).toMatch(/^limit: /);
  });

  test('nesting of subgraphs', async () => {
    const chain = (depth: number) =>
      unchecked({
        subgraphs: Array.from({ length: depth }, (_, index) => ({
          tensors: [],
          operators:
            index + 1 < depth
              ? [{ op: 'CALL_ONCE', options: { init_subgraph_index: index + 1 } }]
              : [],
        })),
      });
    expect(await refusal(await chain(64))).toBe('accepted');
    expect(await refusal(await chain(65))).toMatch(/^limit: .*deeper than 64/);
  });
});

test('a buffer past 4 GB is read where it lies', async () => {
  const data = Float32Array.from({ length: 300 }, (_, index) => index);
  const model = Buffer.from(
    await buildModel(withTensor({ shape: [300], data }), { offsetBuffers: true }),
  );
  const start = model.length - data.byteLength;
  const far = 5 * 2 ** 30;
  model.writeBigUInt64LE(
    BigInt(far),
    model.indexOf(new Uint8Array(BigUint64Array.of(BigInt(start)).buffer)),
  );
  const path = sparseFile(far + data.byteLength, [
    [0, model.subarray(0, start)],
    [far, model.subarray(start)],
  ]);
  expect((await inspectTensor(path, 't')).real).toEqual(data);
});
