import { previewImages, quantize, readSamples } from 'bitpress';
import sharp from 'sharp';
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
import { Graph } from '../../support/models.ts';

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

test.each([
  [[114], [114, 114, 114]],
  [
    [10, 20, 30],
    [30, 20, 10],
  ],
])('padding has the colour %j, in the order of the channels', async (padColor, expected) => {
  const values = await read(await modelOf([1, 8, 8, 3]), { ...raw, color: 'bgr', padColor });
  expect([values.slice(0, 3), values.slice(-3)]).toEqual([expected, expected]);
  expect(values.slice(24, 27)).toEqual([blue, green, red]);
  await expectRefusal(read(model, { ...raw, padColor, fit: 'crop' }), 'bad-argument', /"pad"/);
  await expectRefusal(read(model, { ...raw, padColor: [300] }), 'bad-argument', /0 to 255/);
});

test.each([
  [
    { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] },
    /--image-mean 123.675,116.28,103.53 and --image-std 58.395,57.12,57.375/,
  ],
  [{ mean: [0.5], std: [0.5] }, /--image-mean 127.5 and --image-std 127.5/],
  [{ mean: [0.5] }, /--image-mean 127.5 and --image-std 255/],
])('%j, which is for pixels of 0 to 1, is refused with what was meant', (image, message) =>
  expectRefusal(read(model, image), 'bad-argument', message),
);

test.each(['float32', 'int32'])('a TIFF of %s is refused, not clipped', async (dtype) => {
  const levels = { type: 'float32', shape: [2, 2], data: Float32Array.of(0.1, 0.9, -3, 700) };
  const file = named('a.tif', await judge('data_files.tiff', { pixels: levels, dtype }));
  await expectRefusal(read(model, raw, file), 'bad-data', RegExp(`pixels are ${dtype}.*npy`));
});

test.each(['a.avif', 'a.jpg', 'a'])('an AVIF picture named %s is read', async (name) => {
  const picture = sharp(pixels.data, { raw: { width: 8, height: 6, channels: 3 } });
  const file = named(name, await picture.avif({ lossless: true }).toBuffer());
  expect(largestDifference(await read(model, raw, file), pixels.data)).toBeLessThanOrEqual(1);
});

test('a picture with too many pixels is refused with its size and the limit', async () => {
  const jpeg = await sharp(photo.contents).jpeg().toBuffer();
  const frame = jpeg.indexOf(Buffer.of(0xff, 0xc0));
  jpeg.writeUInt16BE(12_240, frame + 5);
  jpeg.writeUInt16BE(16_320, frame + 7);
  const message = /16320 x 12240 = 199756800 pixels; the limit is 134217728/;
  await expectRefusal(read(model, raw, named('a.jpg', jpeg)), 'bad-data', message);
});

test('broken pictures are skipped before any are held out', async () => {
  const graph = new Graph();
  const inputs = [graph.input([1, 6, 8, 3]), graph.random([32, 144]), null];
  const dense = await graph.output(graph.op('FULLY_CONNECTED', inputs, [1, 32])).build();
  const good = [];
  for (let at = 0; at < 60; at++) {
    good.push(
      named(`${at}.png`, await judge('data_files.png', { pixels: randomPixels(6, 8, at + 1) })),
    );
  }
  const broken = [3, 14, 25, 41].map((at) => named(`${at}b.png`, photo.contents.subarray(0, 80)));
  const options = {
    recipe: 'static_wi8_ai8',
    image: { range: '0..1' },
    runtimeCheck: false,
  } as const;
  const clean = await quantize(dense, { ...options, calibration: good });
  const mixed = await quantize(dense, {
    ...options,
    calibration: [...good, ...broken],
    skipInvalid: true,
  });
  expect(mixed.model).toEqual(clean.model);
  expect(mixed.report.verdict).toMatchObject({ status: 'pass', basis: 'held-out', samples: 16 });
  expect(mixed.report.warnings).toContainEqual({
    code: 'samples-skipped',
    message: expect.stringMatching(/^4 invalid samples/),
  });
});
