import { join } from 'node:path';
import { describeData, readSamples, toNpy } from 'bitpress';
import { describe, expect, test } from 'vitest';
import {
  codesOf,
  counting,
  expectRefusal,
  folderWith,
  named,
  passThrough,
  valuesOf,
  withSignatures,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const model = await passThrough({ x: { shape: [1, 2, 4, 3] } });
const array = counting([5, 2, 4, 3]);
const expected = [...array.data];
const npy = (options = {}) => judge('data_files.npy', { array, ...options });
const npz = (arrays: unknown, compressed = false) =>
  judge('data_files.npz', { arrays, compressed });
const read = async (data: any, options = {}) => valuesOf(await readSamples(model, data, options));

describe('.npy', () => {
  const types = ['f2', 'f4', 'f8', 'i1', 'i2', 'i4', 'i8', 'u1', 'u2', 'u4', 'u8'];
  const variants = types.flatMap((type) =>
    ['<', '>'].flatMap((bytes) => ['C', 'F'].map((order) => ({ dtype: bytes + type, order }))),
  );

  test.each(variants)('reads $dtype in order $order', async (variant) => {
    expect(await read(await npy(variant))).toEqual(expected);
  });

  test.each([1, 2, 3])('reads format version %i', async (major) => {
    expect(await read(await npy({ version: [major, 0] }))).toEqual(expected);
  });

  test('reads bool as 0 and 1', async () => {
    expect(await read(await npy({ dtype: 'bool' }))).toEqual(expected.map(Math.sign));
  });

  test('is the same as bytes, a Blob, a File, a path and an array', async () => {
    const bytes = await npy();
    const path = join(folderWith({ 'S.NPY': bytes }), 'S.NPY');
    const padded = new Uint8Array([9, ...bytes]).subarray(1);
    for (const data of [
      padded,
      bytes.buffer,
      new Blob([bytes]),
      new File([bytes], 's.npy'),
      path,
      array,
    ]) {
      expect(await read(data)).toEqual(expected);
    }
  });

  test('refuses pickles with the remedy', async () => {
    for (const [name, file] of Object.entries<Uint8Array>(
      await judge('data_files.pickled', { array }),
    )) {
      await expectRefusal(read(named(name, file)), 'bad-data', /pickled.*np\.save/);
    }
  });

  test('names the cause for what is no array of numbers', async () => {
    const refused = (contents: Uint8Array | string, message: RegExp) =>
      expectRefusal(read(named('s.npy', contents)), 'bad-data', message);
    await refused((await npy()).subarray(0, 300), /'s.npy' is cut short.*\[5, 2, 4, 3\]/);
    await refused(await npy({ dtype: 'U4' }), /NumPy type 'U4'/);
    await refused(await npy({ dtype: 'c8' }), /is float32, but .* is complex64/);
    await refused('<html>', /not what its extension says/);
    await refused('version https://git-lfs.github.com/spec/v1', /Git LFS pointer/);
  });

  test.for(['npy', 'npz', 'csv', 'tsv', 'json', 'jsonl', 'txt', 'png', 'wav', 'zip', 'bin'])(
    'says of an empty .%s file that it is empty',
    (extension) =>
      expectRefusal(read(named(`s.${extension}`, '')), 'bad-data', /'s\.\w+' is empty/),
  );

  test('toNpy writes what NumPy reads', async () => {
    for (const own of [array, counting([3]), counting([])]) {
      expect(await judge('data_files.load_npy', { contents: toNpy(own) })).toEqual(own);
    }
  });
});

describe('shapes', () => {
  test.each([[[5, 1, 2, 4, 3]], [[2, 4, 3]], [[1, 2, 4, 3]]])('takes %j', async (shape) => {
    const own = counting(shape);
    expect(await read(own)).toEqual([...own.data]);
  });

  test('adds a missing channel axis of one', async () => {
    const gray = await passThrough({ x: { shape: [1, 4, 5, 1] } });
    const samples = await readSamples(gray, counting([3, 4, 5]));
    expect(samples.map(({ inputs }) => inputs[0].shape)).toEqual(Array(3).fill([1, 4, 5, 1]));
  });

  test('transposes channels-first data, and says so', async () => {
    const first = counting([1, 3, 2, 4]);
    expect((await read(first)).slice(0, 6)).toEqual([0, 8, 16, 1, 9, 17]);
    expect(codesOf(await describeData(model, first))).toEqual(['data-transposed']);
    const channelsFirst = await passThrough({ x: { shape: [1, 3, 2, 4] } });
    expect(valuesOf(await readSamples(channelsFirst, array)).slice(0, 3)).toEqual([0, 3, 6]);
  });

  test.each([[[5, 4, 2, 3]], [[5, 24]], [[5, 8, 8, 3]]])('never reshapes %j', async (shape) => {
    const both = new RegExp(`is \\[${shape.join(', ')}\\].*'x' takes \\[1, 2, 4, 3\\]`);
    await expectRefusal(read(counting(shape)), 'bad-data', both);
  });

  test('groups samples for a fixed batch', async () => {
    const batched = await passThrough({ x: { shape: [2, 3] } });
    expect(valuesOf(await readSamples(batched, counting([5, 3])))).toEqual([
      ...counting([12]).data,
    ]);
    expect(codesOf(await describeData(batched, counting([5, 3])))).toEqual(['incomplete-batch']);
  });

  test('gives a dynamic axis the extent of the data', async () => {
    const dynamic = await passThrough({ x: { shape: [1, 1, 2], shapeSignature: [-1, -1, 2] } });
    const samples = await readSamples(dynamic, [counting([3, 2]), counting([1, 7, 2])]);
    expect(samples.map(({ inputs }) => inputs[0].shape)).toEqual([
      [1, 3, 2],
      [1, 7, 2],
    ]);
  });

  test('refuses no samples', async () => {
    for (const data of [
      counting([0, 2, 4, 3]),
      [],
      folderWith({ 'notes.md': '' }),
      await npz({}),
    ]) {
      await expectRefusal(read(data), 'bad-data', /no samples/);
    }
  });
});

describe('several inputs', async () => {
  const two = await passThrough({
    tokens: { type: 'int64', shape: [1, 2] },
    'serving/mask:0': { shape: [1, 2] },
  });
  const tokens = {
    type: 'int64' as const,
    shape: [2, 2],
    data: BigInt64Array.of(1n, 2n, 3n, 2n ** 60n + 1n),
  };
  const mask = counting([2, 2], 10);

  async function expectBoth(data: any) {
    const samples = await readSamples(two, data);
    expect(samples.flatMap(({ inputs }) => [...inputs[0].data])).toEqual([...tokens.data]);
    expect(valuesOf(samples, 1)).toEqual([10, 11, 12, 13]);
  }

  test.each([false, true])('matches .npz keys by name; compressed: %s', async (compressed) => {
    await expectBoth(await npz({ 'serving/mask:0': mask, tokens }, compressed));
  });

  test('takes unnamed arrays in order, and files or arrays by name', async () => {
    await expectBoth(await npz([tokens, mask]));
    await expectBoth({ 'serving/mask:0': toNpy(mask), tokens });
    await expectBoth(
      folderWith({ 'serving_mask_0.npy': toNpy(mask), 'tokens/all.npy': toNpy(tokens) }),
    );
  });

  test('names what is missing, unequal or not whole', async () => {
    const refused = (data: any, message: RegExp) =>
      expectRefusal(readSamples(two, data), 'bad-data', message);
    await refused(
      await npz({ tokens, msk: mask }),
      /no data for the input 'serving\/mask:0'; 'msk'/,
    );
    await refused({ tokens, mask }, /given for 'mask', but the model's inputs are 'tokens'/);
    await refused(await npz([tokens, counting([3, 2])]), /2 samples for the input 'tokens', but 3/);
    await refused(await npz([counting([2, 2], 0.5), mask]), /'tokens' is int64.* the value 0.5/);
  });

  test('picks the one array that fits a single input, and refuses to guess between two', async () => {
    const labels = counting([5]);
    const samples = await readSamples(model, await npz({ images: array, y: labels }));
    expect(samples.map(({ label }) => label)).toEqual([0, 1, 2, 3, 4]);
    await expectRefusal(
      read(await npz({ train: array, test: array })),
      'bad-data',
      /'test', 'train' all fit/,
    );
  });
});

describe('several signatures', async () => {
  const both = await withSignatures({
    prefill: { ids: { shape: [1, 3] } },
    decode: { ids: { shape: [1, 1] } },
  });
  const [long, short] = [counting([2, 3]), counting([1, 1])];
  const keysOf = async (data: any, options = {}) =>
    (await readSamples(both, data, options)).map(({ signature }) => signature).sort();

  test('takes data by key, in objects, .npz keys, folders and samples', async () => {
    for (const data of [
      { prefill: long, decode: { ids: short } },
      await npz({ 'prefill/ids': long, 'decode/ids': short }),
      folderWith({ 'prefill/a.npy': toNpy(long), 'decode.npy': toNpy(short) }),
      { decode: [[7]], prefill: [{ ids: [1, 2, 3] }, { ids: [4, 5, 6] }] },
    ]) {
      expect(await keysOf(data)).toEqual(['decode', 'prefill', 'prefill']);
    }
    expect(await keysOf(short, { signature: 'decode' })).toEqual(['decode']);
    expect(await keysOf({ random: 1 })).toEqual(['decode', 'prefill']);
  });

  test('refuses data that does not say which', async () => {
    await expectRefusal(
      keysOf(long),
      'bad-data',
      /signatures 'prefill', 'decode'.*does not say which/,
    );
    await expectRefusal(keysOf(long, { signature: 'x' }), 'bad-data', /no signature 'x'/);
  });
});

describe('other forms', () => {
  test('reads raw files in the order of their numbers', async () => {
    const bytes = new Uint8Array(array.data.buffer);
    const folder = folderWith({ '10.bin': bytes.subarray(192), '2.bin': bytes.subarray(0, 192) });
    expect(await read(folder)).toEqual(expected);
    await expectRefusal(read(named('a.bin', bytes.subarray(1))), 'bad-data', /479 bytes.*96/);
  });

  test('copies what a generator yields, as it may reuse its buffer', async () => {
    async function* samples() {
      const buffer = new Float32Array(24);
      for (let at = 0; at < 120; at += 24) {
        buffer.set(array.data.subarray(at, at + 24));
        yield buffer;
      }
    }
    expect(await read(samples())).toEqual(expected);
  });

  test('refuses an array whose data does not fill its shape', async () => {
    await expectRefusal(
      read({ ...array, shape: [6, 2, 4, 3] }),
      'bad-data',
      /120 values.*needs 144/,
    );
  });

  test('spreads maxSamples evenly', async () => {
    const samples = await readSamples(model, counting([10, 2, 4, 3]), { maxSamples: 2 });
    expect(samples.map(({ inputs }) => Math.floor(Number(inputs[0].data[0]) / 120))).toEqual([
      0, 1,
    ]);
  });

  test('random data follows its seed, and warns', async () => {
    expect(await read({ random: 3 })).toEqual(await read({ random: 3 }));
    expect(await read({ random: 3, seed: 1 })).not.toEqual(await read({ random: 3 }));
    expect(new Set(await read({ random: 3 })).size).toBe(72);
    expect(codesOf(await describeData(model, { random: 3 }))).toEqual(['random-data']);
  });
});
