import { describeData, heldOutIndices, type NdArray, readSamples, toNpy, validate } from 'bitpress';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import {
  codesOf,
  counting,
  expectRefusal,
  named,
  passThrough,
  randomPixels,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const model = await passThrough({ x: { shape: [1, 3] } });
const table = named('a.csv', 'a,b,c,class\n5,6,7,dog\n8,9,3,eel\n2,4,6,cat');
const stack = toNpy(counting([3, 3]));
const labelsOf = async (...args: Parameters<typeof readSamples>) =>
  (await readSamples(...args)).map(({ label }) => label);
const withList = (own: Uint8Array, text: string) =>
  Buffer.concat([own, zipSync({ 'labels.txt': Buffer.from(text) }, { level: 0 })]);

test.each<[string, any, any]>([
  ['a column', table, undefined],
  ['a list', stack, ['dog', 'eel', 'cat']],
  ['a text file', stack, named('labels.txt', 'dog\r\neel\r\ncat\r\n')],
  [
    'a text file beside the data',
    [named('a.npy', stack), named('labels.txt', 'dog\neel\ncat')],
    undefined,
  ],
  [
    'JSON',
    named('a.json', '{"x": [[1,2,3],[4,5,6],[7,8,9]], "labels": ["dog","eel","cat"]}'),
    undefined,
  ],
])(
  "class names in %s follow a given list, the model's own, or the alphabet",
  async (_, data, labels) => {
    const own = withList(model, 'Eel\ndog\ncat\n');
    expect(await labelsOf(own, data, { labels })).toEqual([1, 0, 2]);
    expect(codesOf(await describeData(own, data, { labels }))).not.toContain('class-order-assumed');
    for (const classes of [['dog', 'cat', 'eel'], named('classes.txt', 'dog\ncat\neel')]) {
      expect(await labelsOf(own, data, { labels, classes })).toEqual([0, 2, 1]);
    }
    expect(await labelsOf(model, data, { labels })).toEqual([1, 2, 0]);
    expect((await describeData(model, data, { labels })).warnings).toContainEqual({
      code: 'class-order-assumed',
      message: expect.stringContaining("'cat', 'dog', 'eel'"),
    });
  },
);

test('a name in another case or Unicode form is the same class', async () => {
  const labels = ['Dog', 'cat', 'dog', 'émeu', 'émeu'.normalize('NFD')];
  expect(await labelsOf(model, counting([5, 3]), { labels })).toEqual([1, 0, 1, 2, 2]);
});

test('a name may hold spaces, and one that the given list lacks is named', async () => {
  const labels = named('labels.txt', 'sea eel\nbig dog\ncat');
  expect(await labelsOf(model, stack, { labels })).toEqual([2, 0, 1]);
  await expectRefusal(
    labelsOf(model, table, { classes: ['cat', 'dog'] }),
    'bad-data',
    /lack 'eel'/,
  );
});

const picture = await judge('data_files.png', { pixels: randomPixels(1, 1) });
const ofPictures = await passThrough({ x: { shape: [1, 1, 1, 3] } });
const inFolders = (...names: string[]) => names.map((name) => named(`${name}/a.png`, picture));
const image = { range: '0..1' } as const;

test('a list of the classes beside their folders gives their order', async () => {
  const files = [...inFolders('cat', 'dog'), named('labels.txt', 'dog\neel\ncat')];
  expect(await labelsOf(ofPictures, files, { image })).toEqual([2, 0]);
});

test('labels that count from 1 are refused, until that is said', async () => {
  for (const [own, data, options] of [
    [model, stack, { labels: [1, 2, 3] }],
    [model, named('a.csv', 'a,b,c,label\n5,6,7,1\n8,9,3,2\n2,4,6,3'), {}],
    [ofPictures, inFolders('1', '2', '3'), { image }],
  ] as any[]) {
    await expectRefusal(labelsOf(own, data, options), 'bad-data', /from 1 to 3.*--first-label 1/);
    expect(await labelsOf(own, data, { ...options, firstLabel: 1 })).toEqual([0, 1, 2]);
  }
  await expectRefusal(labelsOf(model, stack, { labels: [0, 1, 7] }), 'bad-data', /7 .* 3 scores/);
});

test('file names match whatever their case and Unicode form, and the rest are named', async () => {
  const files = ['IMG_1.NPY', 'cafe\u0301.npy', 'z.npy'].map((name) =>
    named(name, toNpy(counting([1, 3]))),
  );
  const labels = named('labels.csv', 'img_1.npy,2\nCaf\u00e9.npy,1');
  expect(await labelsOf(model, files, { labels })).toEqual([1, 2, undefined]);
  expect((await describeData(model, files, { labels })).warnings).toEqual([
    { code: 'labels-missing', message: expect.stringContaining("'z.npy'") },
  ]);
});

const ofTen = await passThrough({ x: { shape: [1, 10] } });
const cycle = Array.from({ length: 1000 }, (_, at) => at % 10);
const oneHot: NdArray = {
  type: 'float32',
  shape: [1000, 10],
  data: new Float32Array(10_000).map((_, at) => Number(at % 10 === cycle[Math.floor(at / 10)])),
};

test.each([20, 50, 100, 500])('%i of samples that cycle hold every class', async (maxSamples) => {
  expect(new Set(await labelsOf(ofTen, oneHot, { labels: cycle, maxSamples })).size).toBe(10);
});

test.each(['auto', 0.1, 0.2, 0.5] as const)(
  'a held-out share of %s has every class that cycles',
  (holdout) => {
    const heldOut = heldOutIndices(cycle.length, { holdout });
    const counts = Array.from(
      { length: 10 },
      (_, label) => heldOut.filter((at) => cycle[at] === label).length,
    );
    expect(Math.min(...counts)).toBeGreaterThanOrEqual(heldOut.length / 20);
  },
);

test('labels on which the float model scores at chance give no accuracy', async () => {
  const shifted = cycle.map((label) => (label + 1) % 10);
  const fault = /0 of 64 labels right, which is chance.*--classes/;
  await expectRefusal(validate(ofTen, ofTen, oneHot, { labels: shifted }), 'bad-data', fault);
  const beside = [named('a.npy', toNpy(oneHot)), named('labels.csv', shifted.join('\n'))];
  const { accuracy, warnings } = await validate(ofTen, ofTen, beside);
  expect([accuracy, warnings[0].message]).toEqual([undefined, expect.stringMatching(fault)]);
  expect((await validate(ofTen, ofTen, oneHot, { labels: cycle })).accuracy?.reference).toBe(1);
});
