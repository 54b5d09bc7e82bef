import {
  calibrate,
  compress,
  describeData,
  type NdArray,
  previewImages,
  quantize,
  readSamples,
  toNpy,
  validate,
} from 'bitpress';
import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../support/arrays.mjs';
import {
  codesOf,
  expectRefusal,
  largestDifference,
  named,
  passThrough,
  randomPixels,
  valuesOf,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import { convNet, Graph } from '../../support/models.ts';

const pixels = randomPixels(8, 8);
const levels = [...pixels.data];
const model = await convNet();
const floats = (values: number[], shape = [1, 8, 8, 3]): NdArray => ({
  type: 'float32',
  shape,
  data: Float32Array.from(values),
});
const CHOICES = /--image-range.*0\.\.1, -1\.\.1, 0\.\.255, imagenet.*--image-mean/;

const normalization = await judge('data_files.normalization_metadata', {
  mean: [127.5],
  std: [127.5],
});
const declared = await passThrough(
  { x: { shape: [1, 8, 8, 3] } },
  { metadata: [{ name: 'TFLITE_METADATA', bytes: normalization }] },
);
const centred = levels.map((level) => level / 127.5 - 1);

describe.each<[string, any]>([
  ['a picture', named('photo.png', await judge('data_files.png', { pixels }))],
  ['a uint8 array', toNpy(pixels)],
  ['an int32 array', { ...pixels, type: 'int32', data: Int32Array.from(levels) }],
  ['a CSV table', named('pixels.csv', levels.join(','))],
  ['a JSON list', named('pixels.json', JSON.stringify([levels]))],
  ['a list of Uint8Arrays', [pixels.data]],
])('%s of pixels', (_, data) => {
  test('is refused by every job without a range', async () => {
    for (const job of [
      () => quantize(model, { calibration: data }),
      () => quantize(model, { recipe: 'float16', validation: data }),
      () => calibrate(model, data),
      () => validate(model, model, data),
      () => compress(model, { bits: 4, calibration: data }),
      () => readSamples(model, data),
    ]) {
      await expectRefusal(job(), 'bad-data', CHOICES);
    }
  });

  test('is described, with the question to ask', async () => {
    const summary = await describeData(model, data);
    expect([summary.needsImageRange, codesOf(summary)]).toEqual([true, ['image-range-needed']]);
    const answered = await describeData(model, data, { image: { range: '0..1' } });
    expect([answered.needsImageRange, codesOf(answered)]).toEqual([false, []]);
  });

  test('is scaled as the user or the metadata says', async () => {
    const given = await readSamples(model, data, { image: { range: '-1..1' } });
    expect(largestDifference(valuesOf(given), centred)).toBeLessThan(1e-6);
    expect(largestDifference(valuesOf(await readSamples(declared, data)), centred)).toBeLessThan(
      1e-6,
    );
  });
});

test('pixels are previewed before their range is known', async () => {
  const [{ rgba }] = await previewImages(model, pixels);
  expect([...rgba.filter((_, at) => at % 4 !== 3)]).toEqual(levels);
});

test('each channel of a channels-first input gets its own mean', async () => {
  const planes = await passThrough({ x: { shape: [1, 3, 8, 8] } });
  const values = valuesOf(await readSamples(planes, pixels, { image: { mean: [1, 2, 3] } }));
  expect([values[1], values[65], values[129]]).toEqual([
    levels[3] - 1,
    levels[4] - 2,
    levels[5] - 3,
  ]);
});

test('a flat input of 784 values takes pixels too', async () => {
  const flat = await passThrough({ x: { shape: [1, 784] } });
  const row = named('digits.csv', Array.from({ length: 784 }, (_, at) => at % 256).join(','));
  await expectRefusal(readSamples(flat, row), 'bad-data', CHOICES);
  expect(valuesOf(await readSamples(flat, row, { image: { range: '0..1' } }))[255]).toBe(1);
});

test('float arrays, masks and counts for other inputs are taken as they are', async () => {
  const image = { range: '-1..1' } as const;
  expect(valuesOf(await readSamples(model, floats(levels)))).toEqual(levels);
  expect(valuesOf(await readSamples(model, floats(levels), { image }))).toEqual(levels);

  const mask = { ...pixels, data: pixels.data.map((level) => level % 2) };
  const masked = await passThrough({ x: { shape: [1, 8, 8, 3] }, mask: { shape: [1, 8, 8, 3] } });
  for (const data of [{ x: pixels, mask }, [{ x: pixels, mask }]]) {
    const samples = await readSamples(masked, data, { image });
    expect(largestDifference(valuesOf(samples), centred)).toBeLessThan(1e-6);
    expect(valuesOf(samples, 1)).toEqual([...mask.data]);
  }
  const features = await passThrough({ x: { shape: [1, 4] } });
  expect(valuesOf(await readSamples(features, named('a.csv', '3,200,17,0')))).toEqual([
    3, 200, 17, 0,
  ]);
});

test('a black image among arrays of pixels is scaled like the rest', async () => {
  const black = toNpy({ ...pixels, data: new Uint8Array(192) });
  const samples = await readSamples(declared, [
    named('1.npy', black),
    named('2.npy', toNpy(pixels)),
  ]);
  expect(new Set(samples[0].inputs[0].data as Float32Array)).toEqual(new Set([-1]));
});

test.each([
  ['0 to 1', levels.map((level) => level / 255)],
  ['0 to 255', levels],
])('floats from %s contradict metadata of -1 to 1, unless it is overruled', async (_, values) => {
  for (const data of [floats(values), [floats(values)]]) {
    await expectRefusal(calibrate(declared, data), 'bad-data', /takes \[-1, 1\].*--image-range/);
    expect(codesOf(await describeData(declared, data))).toEqual(['image-range-contradicted']);
    expect((await calibrate(declared, data, { image: { range: '0..1' } })).samples).toBe(1);
  }
  expect(codesOf(await describeData(declared, floats(centred)))).toEqual([]);
});

describe('labels', () => {
  /** Says which of four levels, from -0.75 to 0.75, the image's mean is nearest to. */
  async function brightnessModel(bias: (centre: number) => number) {
    const centres = [-0.75, -0.25, 0.25, 0.75];
    const graph = new Graph();
    const image = graph.input([1, 8, 8, 3]);
    const weights = centres.flatMap((centre) => Array(192).fill(centre / 192));
    const operands = [graph.constant([4, 192], weights), graph.constant([4], centres.map(bias))];
    return graph.output(graph.op('FULLY_CONNECTED', [image, ...operands], [1, 4])).build();
  }

  /** The classes lie off their centres, on the side that ImageNet's wider scaling gets wrong. */
  const random = seededRandom(1);
  const labels = Array.from({ length: 64 }, (_, at) => (at * 7 + (at >> 2)) % 4);
  const data = Uint8Array.from({ length: 64 * 192 }, (_, at) => {
    return [30, 80, 175, 225][labels[Math.floor(at / 192)]] + 20 * (random() - 0.5);
  });
  const images = { type: 'uint8', shape: [64, 8, 8, 3], data } as const satisfies NdArray;

  test('settle the range where one choice wins clearly, and the result says so', async () => {
    const own = await brightnessModel((centre) => -(centre ** 2) / 2);
    const found = await calibrate(own, images, { labels });
    const given = await calibrate(own, images, { image: { range: '-1..1' } });
    expect(found.statistics).toEqual(given.statistics);
    expect(found.warnings).toEqual([
      {
        code: 'image-range-from-labels',
        message: expect.stringMatching(/to -1\.\.1.*32 with -1\.\.1/),
      },
    ]);
  });

  test('settle nothing where choices tie, or where they are too few', async () => {
    const signOnly = await brightnessModel(() => 0);
    const halves = labels.map((label) => (label < 2 ? 0 : 3));
    const tie = /do not settle it.*64 with -1\.\.1, 64 with imagenet/;
    await expectRefusal(calibrate(signOnly, images, { labels: halves }), 'bad-data', tie);
    const own = await brightnessModel((centre) => -(centre ** 2) / 2);
    await expectRefusal(
      calibrate(own, images, { labels, maxSamples: 5 }),
      'bad-data',
      /do not settle/,
    );
  });
});
