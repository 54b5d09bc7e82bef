// What a Hugging Face checkpoint supplies to models of pictures, sound and text.
import { type DataOptions, describeData, readSamples } from 'bitpress';
import { expect, test } from 'vitest';
import {
  codesOf,
  expectRefusal,
  folderWith,
  largestDifference,
  named,
  passThrough,
  randomPixels,
  valuesOf,
} from '../../support/data.ts';
import { chirp } from '../../support/encoder-decoders.ts';
import { judge } from '../../support/judge.mjs';
import { convNet } from '../../support/models.ts';
import { tokenizerJson } from '../../support/texts.mjs';

const pixels = randomPixels(32, 48);
const picture = named('a.png', await judge('data_files.png', { pixels }));
const ofPictures = await passThrough({ x: { shape: [1, 12, 12, 3] } });
const preprocessor = (fields: object) => [
  named('preprocessor_config.json', JSON.stringify(fields)),
];
const HALVES = { image_mean: [0.5, 0.25, 0.5], image_std: [0.5, 0.5, 0.25] };

async function settingsFor(fields: object, options: DataOptions = {}, model = ofPictures) {
  const checkpoint = preprocessor(fields);
  return (await describeData(model, picture, { checkpoint, ...options })).inputs[0].image;
}

test.each([
  [HALVES, [127.5, 63.75, 127.5], [127.5, 127.5, 63.75]],
  [{ ...HALVES, rescale_factor: 1 / 128 }, [64, 32, 64], [64, 64, 32]],
  [{ ...HALVES, do_normalize: false }, [0], [255]],
  [{ image_mean: 120, image_std: 60, do_rescale: false }, [120], [60]],
  [{ do_normalize: false, rescale_factor: 1 / 128, rescale_offset: true }, [128], [128]],
])('the mean and deviation are turned into levels of pixels: %j', async (fields, mean, std) => {
  expect(await settingsFor(fields)).toMatchObject({ mean, std });
});

const CROP = { do_center_crop: true, crop_size: { height: 12, width: 12 } };

test.each([
  [{ size: { height: 12, width: 12 } }, [0, 0, 48, 32]],
  [{ size: { height: 16, width: 16 }, ...CROP }, [6, 4, 42, 28]],
  [{ size: { shortest_edge: 16 }, ...CROP }, [12, 4, 36, 28]],
  [
    { size: 12, crop_pct: 0.75, feature_extractor_type: 'ConvNextFeatureExtractor' },
    [12, 4, 36, 28],
  ],
])('the part that the processor keeps is resized as Pillow does: %j', async (fields, box) => {
  const checkpoint = preprocessor({ ...fields, do_rescale: false, do_normalize: false });
  const samples = await readSamples(ofPictures, picture, { checkpoint });
  const expected = await judge('data_files.resized', { pixels, size: [12, 12], box });
  expect(largestDifference(valuesOf(samples), expected.data)).toBeLessThan(0.01);
});

test('an input of any size gets the size of the checkpoint', async () => {
  const model = await passThrough({ x: { shape: [1, 1, 1, 3], shapeSignature: [1, -1, -1, 3] } });
  const fields = { ...HALVES, size: { height: 10, width: 14 } };
  expect(await settingsFor(fields, {}, model)).toMatchObject({ size: { height: 10, width: 14 } });
});

test('explicit options win', async () => {
  const fields = { ...HALVES, size: { shortest_edge: 16 }, ...CROP };
  const settings = await settingsFor(fields, { image: { range: '0..1', fit: 'stretch' } });
  expect(settings).toMatchObject({ fit: 'stretch', mean: [0], std: [255] });
  expect(settings).not.toHaveProperty('keptShare');
});

test('folders of pictures take the order of id2label', async () => {
  const model = await convNet();
  const id2label = { ...['zebra, Equus', 'ant', ...'cdefghij'] };
  const checkpoint = [...preprocessor(HALVES), named('config.json', JSON.stringify({ id2label }))];
  const data = ['ant', 'zebra'].map((name) => ({ ...picture, name: `${name}/a.png` }));
  const samples = await readSamples(model, data, { checkpoint });
  expect(samples.map(({ label }) => label)).toEqual([1, 0]);
  expect(codesOf(await describeData(model, data, { checkpoint }))).toEqual([]);
});

test('a waveform gets the sample rate, and is standardized if the checkpoint asks', async () => {
  const model = await passThrough({ x: { shape: [1, 1000] } });
  const clip = named(
    'a.wav',
    await judge('data_files.wav', { signal: chirp(1), rate: 16_000, form: 'f4' }),
  );
  const checkpoint = preprocessor({ sampling_rate: 8000, do_normalize: true });
  const [first, second] = await readSamples(model, clip, { checkpoint });
  expect(second.origin).toBe("'a.wav' from 0.13 s");
  const squares = valuesOf([first]).reduce((sum, value) => sum + value ** 2, 0);
  expect(squares / 1000).toBeCloseTo(1, 4);
});

test('a folder supplies the tokenizer, and what else it holds is not read', async () => {
  const model = await passThrough({ input_ids: { shape: [1, 8], type: 'int32' } });
  const text = named('a.txt', 'bada keli');
  const checkpoint = folderWith({
    'tokenizer.json': tokenizerJson(),
    'checkpoint-500/tokenizer.json': 'damaged',
    'model.safetensors': 'damaged',
  });
  const idsWith = async (options: DataOptions) => valuesOf(await readSamples(model, text, options));
  const plain = named('tokenizer.json', tokenizerJson({ start: false }));
  expect(await idsWith({ checkpoint })).toEqual(
    await idsWith({ tokenizer: `${checkpoint}/tokenizer.json` }),
  );
  expect(await idsWith({ checkpoint, tokenizer: plain })).toEqual(
    await idsWith({ tokenizer: plain }),
  );
  expect(await idsWith({ checkpoint })).not.toEqual(await idsWith({ tokenizer: plain }));
});

test('a folder that is missing, or is no checkpoint, is refused', async () => {
  const folder = folderWith({ 'model.safetensors': '' });
  const job = (checkpoint: string) => describeData(ofPictures, picture, { checkpoint });
  await expectRefusal(job(folder), 'bad-data', /has none of 'config\.json'/);
  await expectRefusal(job(`${folder}/absent`), 'io', /absent/);
  await expectRefusal(
    settingsFor({ image_mean: 0, image_std: 0 }),
    'bad-data',
    /'image_std' must be/,
  );
});
