import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describeData, readSamples, toNpy } from 'bitpress';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import {
  codesOf,
  counting,
  expectRefusal,
  folderWith,
  named,
  passThrough,
  randomPixels,
  valuesOf,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const model = await passThrough({ x: { shape: [1, 2, 2, 3] } });
const images = [1, 2, 3].map((seed) => randomPixels(2, 2, seed));
const [a, b, c] = await Promise.all(images.map((pixels) => judge('data_files.png', { pixels })));
const options = { image: { range: '0..255' as const } };
const zip = async (files: object, more = {}) =>
  named('set.zip', await judge('data_files.zip_of', { files, ...more }));
const labelsOf = async (data: any, labels?: any) =>
  (await readSamples(model, data, { ...options, labels })).map(({ label }) => label);

const untidy = {
  'set/img10.png': c,
  'set/img2.PNG': b,
  'set/img1.png': a,
  'set/.DS_Store': 'junk',
  'set/._img1.png': 'junk',
  'set/Thumbs.db': 'junk',
  'set/.ipynb_checkpoints/img1.png': a,
  '__MACOSX/set/._img1.png': 'junk',
  'set/README.txt': 'Three images.',
  'set/info.json': '{"classes": ["cat"], "size": [2, 2]}',
  'set/notes.csv': 'file,photographer\nimg1.png,A',
};

test.each<[string, () => any]>([
  ['a folder', () => folderWith(untidy)],
  ['dropped files', () => Object.entries(untidy).map(([name, contents]) => named(name, contents))],
  ['a ZIP', () => zip({ 'set/': '', ...untidy })],
  ['a stored ZIP', () => zip(untidy, { method: 'ZIP_STORED' })],
  ['a ZIP64', () => zip(untidy, { zip64: true })],
  [
    'a ZIP with backslashes',
    () => zip({ 'set\\1.png': a, 'set\\2.png': b, 'set\\3.png': c, 'set\\._1.png': '' }),
  ],
  ['a ZIP in a ZIP', async () => zip({ 'inner.zip': (await zip(untidy)).contents })],
])('%s with stray files gives the images in order', async (_, make) => {
  const samples = await readSamples(model, await make(), options);
  expect(valuesOf(samples)).toEqual(images.flatMap(({ data }) => [...data]));
});

test('files that are passed over are named', async () => {
  const { warnings } = await describeData(model, folderWith({ 'a.png': a, 'b.heic': '' }), options);
  expect(warnings).toEqual([
    { code: 'files-passed-over', message: expect.stringContaining('b.heic') },
  ]);
});

test('links give each file once, and a broken one is named', async () => {
  const folder = folderWith({ 'set/1.png': a, 'set/2.png': b, 'store/blob': c });
  const links = { '0.png': '2.png', '3.png': '../store/blob', again: '.', 'lost.png': 'gone.png' };
  for (const [name, target] of Object.entries(links))
    symlinkSync(target, join(folder, 'set', name));
  const samples = await readSamples(model, join(folder, 'set'), options);
  expect(valuesOf(samples)).toEqual(images.flatMap(({ data }) => [...data]));
  expect((await describeData(model, join(folder, 'set'), options)).warnings).toEqual([
    { code: 'files-passed-over', message: expect.stringMatching(/lead to no file.*lost\.png/) },
  ]);
});

test('any window of a compressed array is the same as that of a plain one', async () => {
  const wide = await passThrough({ x: { shape: [1, 5000] } });
  const array = randomArray([40, 5000], seededRandom(1));
  const packed = await judge('data_files.npz', { arrays: { x: array }, compressed: true });
  const window = { start: 31, count: 2 };
  expect(valuesOf(await readSamples(wide, packed, window))).toEqual([
    ...array.data.subarray(155_000, 165_000),
  ]);
});

describe('a bad ZIP', async () => {
  const { contents } = await zip({ 'a.npy': toNpy(counting([9, 2, 2, 3])) });
  const directory = Buffer.from(contents).lastIndexOf('PK\x01\x02');
  const changed = (change: (bytes: Buffer) => unknown) => {
    const bytes = Buffer.from(contents);
    change(bytes);
    return readSamples(model, named('set.zip', bytes));
  };

  test('is refused with the cause', async () => {
    await expectRefusal(readSamples(model, contents.subarray(0, 100)), 'bad-data', /cut short/);
    await expectRefusal(
      changed((bytes) => (bytes[directory + 8] |= 1)),
      'bad-data',
      /encrypted/,
    );
    await expectRefusal(
      changed((bytes) => (bytes[directory + 10] = 14)),
      'bad-data',
      /method 14/,
    );
    await expectRefusal(
      changed((bytes) => bytes.fill(255, 35, 60)),
      'bad-data',
      /damaged/,
    );
    await expectRefusal(
      changed((bytes) => (bytes[directory + 29] = 99)),
      'bad-data',
      /damaged directory/,
    );
  });

  test('gives the right values or is refused, whichever byte is wrong', async () => {
    const right = valuesOf(await changed(() => {}));
    for (let at = 0; at < contents.length; at++) {
      await changed((bytes) => (bytes[at] ^= 0xa5)).then(
        (samples) => expect(valuesOf(samples), `byte ${at}`).toEqual(right),
        (error) => expect(['bad-data', 'limit'], `byte ${at}`).toContain(error.kind),
      );
    }
  });

  test('with one wrong value is refused by its checksum, even if that sample is skipped', async () => {
    const array = toNpy(counting([9, 2, 2, 3]));
    const bytes = Buffer.from(zipSync({ 'a.npy': array }, { level: 0 }));
    const last = { start: 8, count: 1 };
    expect(await readSamples(model, bytes, last)).toHaveLength(1);
    bytes[bytes.indexOf(array) + array.length - 200] ^= 1;
    await expectRefusal(readSamples(model, bytes), 'bad-data', /a.npy' is damaged: its checksum/);
    await expectRefusal(readSamples(model, bytes, last), 'bad-data', /checksum/);
  });

  test('that claims more than the limit is refused before anything is unpacked', async () => {
    const entries = Object.fromEntries(Array.from({ length: 9 }, (_, at) => [`${at}.bin`, '']));
    const bytes = Buffer.from((await zip(entries)).contents);
    for (let at = 0; (at = bytes.indexOf('PK\x01\x02', at + 1)) > 0;)
      bytes.writeUInt32LE(4e9, at + 24);
    await expectRefusal(readSamples(model, bytes), 'limit', /unpacks to 36000000000 bytes/);
  });

  test('that nests too deeply is refused', async () => {
    let inner = contents;
    for (let depth = 0; depth < 3; depth++) inner = (await zip({ 'inner.zip': inner })).contents;
    await expectRefusal(readSamples(model, inner), 'limit', /nests 4 ZIPs/);
  });
});

describe('labels', () => {
  const files = [named('1.png', a), named('2.png', b), named('3.png', c)];
  const oneHot = { ...counting([3, 3]), data: Float32Array.of(0, 0, 1, 1, 0, 0, 0, 1, 0) };

  test.each<[string, unknown]>([
    ['a list', [2, 0, 1]],
    ['a typed array', Uint8Array.of(2, 0, 1)],
    ['one-hot rows', toNpy(oneHot)],
    ['lines of text', named('labels.txt', '2\r\n0\r\n1\r\n')],
    ['JSON', named('labels.json', '[2, 0, 1]')],
    ['a table of file names', named('y.csv', 'file;label\n3.png;1\nset/1.png;2\n2.png;0')],
  ])('come from %s', async (_, labels) => {
    expect(await labelsOf(files, labels)).toEqual([2, 0, 1]);
  });

  test('are found beside the samples', async () => {
    expect(await labelsOf([...files, named('labels.csv', 'label\n2\n0\n1')])).toEqual([2, 0, 1]);
    const misfit = [...files, named('labels.csv', 'cat\ndog')];
    expect(codesOf(await describeData(model, misfit, options))).toEqual(['labels-ignored']);
  });

  test('come from folders, when they can be the classes', async () => {
    const model = await passThrough({ x: { shape: [1, 1, 1, 3] } });
    const numbered = await readSamples(model, [named('2/a.png', a), named('0/b.png', b)], options);
    expect(numbered.map(({ label }) => label)).toEqual([0, 2]);
    const pets = [named('dog/a.png', a), named('cat/b.png', b), named('eel/c.png', c)];
    expect(await describeData(model, pets)).toMatchObject({
      labelled: 3,
      classes: ['cat', 'dog', 'eel'],
    });
    expect(await describeData(model, pets.slice(1))).toMatchObject({ labelled: 0 });
  });

  test('that were asked for must fit', async () => {
    await expectRefusal(labelsOf(files, [1, 2]), 'bad-data', /2 labels for 3 samples/);
    await expectRefusal(labelsOf(files, [1, 2, 0.5]), 'bad-data', /0.5 .* not a class index/);
  });
});
