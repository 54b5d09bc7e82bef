import { previewImages, readSamples } from 'bitpress';
import { describe, expect, test } from 'vitest';
import {
  expectRefusal,
  largestDifference,
  named,
  passThrough,
  randomPixels,
  valuesOf,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const pixels = randomPixels(6, 8);
const photo = named('photo.png', await judge('data_files.png', { pixels }));
const [red, green, blue] = pixels.data;
const modelOf = (shape: number[], input = {}) => passThrough({ x: { shape, ...input } });
const model = await modelOf([1, 6, 8, 3]);
const read = async (own: Uint8Array, image: object, data: any = photo) =>
  valuesOf(await readSamples(own, data, { image }));
const raw = { range: '0..255' };

describe('files as cameras and editors save them', async () => {
  const variants = await judge('data_files.image_variants', { pixels });

  test.each(Object.keys(variants))('%s', async (name) => {
    const values = await read(model, raw, named(name, variants[name].file));
    const jpegRounding = /exif|progressive|cmyk/.test(name) ? 4 : 1e-5;
    expect(largestDifference(values, variants[name].shown.data)).toBeLessThanOrEqual(jpegRounding);
  });

  test('a broken image is named, and can be skipped', async () => {
    const image = { range: '0..1' } as const;
    const files = [photo, named('cut.png', photo.contents.subarray(0, 80))];
    await expectRefusal(
      readSamples(model, files, { image }),
      'bad-data',
      /'cut.png' cannot be decoded/,
    );
    expect(await readSamples(model, files, { image, skipInvalid: true })).toHaveLength(1);
  });
});

describe('resizing agrees with Pillow', async () => {
  const large = randomPixels(30, 50, 2);
  const file = named('large.png', await judge('data_files.png', { pixels: large }));
  const resized = async (size: number[], box?: number[]) =>
    (await judge('data_files.resized', { pixels: large, size, box })).data;

  test.each([
    [7, 9],
    [64, 40],
  ])('stretched to %i x %i', async (width, height) => {
    const values = await read(await modelOf([1, height, width, 3]), raw, file);
    expect(largestDifference(values, await resized([width, height]))).toBeLessThan(1e-3);
  });

  test('cropped and padded', async () => {
    const square = await modelOf([1, 10, 10, 3]);
    const cropped = await read(square, { ...raw, fit: 'crop' }, file);
    expect(largestDifference(cropped, await resized([10, 10], [10, 0, 40, 30]))).toBeLessThan(1e-3);
    const bar = Array(2 * 10 * 3).fill(0);
    const padded = await read(square, { ...raw, fit: 'pad' }, file);
    expect(largestDifference(padded, [...bar, ...(await resized([10, 6])), ...bar])).toBeLessThan(
      1e-3,
    );
  });
});

test.each<[object, number[]]>([
  [{ range: '0..1' }, [red / 255, green / 255, blue / 255]],
  [{ range: '-1..1' }, [red, green, blue].map((level) => level / 127.5 - 1)],
  [{ ...raw, color: 'bgr' }, [blue, green, red]],
  [
    { range: 'imagenet' },
    [(red / 255 - 0.485) / 0.229, (green / 255 - 0.456) / 0.224, (blue / 255 - 0.406) / 0.225],
  ],
  [{ mean: [1, 2, 3], std: [2] }, [(red - 1) / 2, (green - 2) / 2, (blue - 3) / 2]],
])('the first pixel with %j', async (image, expected) => {
  expect(largestDifference((await read(model, image)).slice(0, 3), expected)).toBeLessThan(1e-5);
});

test("the layout and the colours follow from the input's shape", async () => {
  const planes = await read(await modelOf([1, 3, 6, 8]), raw);
  expect([planes[0], planes[48], planes[96]]).toEqual([red, green, blue]);
  for (const shape of [
    [1, 6, 8, 1],
    [1, 6, 8],
  ]) {
    const [gray] = await read(await modelOf(shape), raw);
    expect(gray).toBeCloseTo(0.299 * red + 0.587 * green + 0.114 * blue, 3);
  }
  await expectRefusal(
    read(await modelOf([1, 10]), raw),
    'bad-data',
    /\[1, 10\], which is not the shape of an image/,
  );
});

test('an integer input gets the pixels as they are', async () => {
  expect(await read(await modelOf([1, 6, 8, 3], { type: 'uint8' }), {})).toEqual([...pixels.data]);
  const quantization = { scales: [0.5], zeroPoints: [-28] };
  const [real] = await read(await modelOf([1, 6, 8, 3], { type: 'int8', quantization }), {});
  expect(real / 0.5 - 28).toBe(red - 128);
});

test('a dynamic input needs a size', async () => {
  const dynamic = await modelOf([1, 1, 1, 3], { shapeSignature: [1, -1, -1, 3] });
  await expectRefusal(read(dynamic, raw), 'bad-data', /give an image size/);
  expect(await read(dynamic, { ...raw, size: { width: 8, height: 6 } })).toEqual([...pixels.data]);
});

test('wrong options are refused by name', async () => {
  await expectRefusal(read(model, { range: '0-1' }), 'bad-argument', /'image.range' .* not "0-1"/);
  await expectRefusal(read(model, { std: [0] }), 'bad-argument', /std must not be 0/);
  await expectRefusal(read(model, { mean: [1, 2] }), 'bad-argument', /1 or 3 numbers/);
});

test('the preview shows what the model gets', async () => {
  const [preview] = await previewImages(model, photo, { image: { range: '-1..1' } });
  expect(preview).toMatchObject({ input: 'x', origin: "'photo.png'", width: 8, height: 6 });
  expect([...preview.rgba.filter((_, at) => at % 4 !== 3)]).toEqual([...pixels.data]);
  expect(preview.min).toBeCloseTo(Math.min(...pixels.data) / 127.5 - 1, 5);
});
