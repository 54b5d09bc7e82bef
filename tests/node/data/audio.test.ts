import { describeData, type NdArray, readSamples } from 'bitpress';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import {
  codesOf,
  expectRefusal,
  largestDifference,
  named,
  passThrough,
  valuesOf,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const RATE = 16_000;
const tone = (hertz: number, length: number, rate = RATE) =>
  Array.from({ length }, (_, at) => 0.4 * Math.sin((2 * Math.PI * hertz * at) / rate));

async function wav(channels: number[][], rate = RATE, form = 'i2', extensible = false) {
  const data = Float32Array.from(channels[0].flatMap((_, at) => channels.map((own) => own[at])));
  const signal: NdArray = { type: 'float32', shape: [channels[0].length, channels.length], data };
  return named('a.wav', await judge('data_files.wav', { signal, rate, form, extensible }));
}

const read = async (shape: number[], data: any, input = {}) =>
  readSamples(await passThrough({ x: { shape, ...input } }), data, { audioRate: RATE });

test.each([
  ['i1', false, 2 ** -8],
  ['i2', false, 2 ** -16],
  ['i3', false, 2 ** -23],
  ['i3', true, 2 ** -23],
  ['i4', false, 2 ** -23],
  ['f4', false, 2 ** -23],
  ['f4', true, 2 ** -23],
  ['f8', false, 2 ** -23],
  ['f8', true, 2 ** -23],
])('samples of %s (extensible: %s) become windows from -1 to 1', async (form, extensible, step) => {
  const samples = await read([1, 200], await wav([tone(440, 600)], RATE, form, extensible));
  expect(samples.map(({ origin }) => origin).at(-1)).toBe("'a.wav' from 0.03 s");
  expect(largestDifference(valuesOf(samples), tone(440, 600))).toBeLessThanOrEqual(step * 1.01);
});

test.each([8000, 44_100])(
  '%i Hz is resampled, without what the new rate cannot hold',
  async (rate) => {
    const high = rate > RATE ? tone(12_000, rate / 10, rate) : [];
    const signal = tone(1000, rate / 10, rate).map((value, at) => value + (high[at] ?? 0));
    const values = valuesOf(await read([1600], await wav([signal], rate)));
    const inner = (all: number[]) => all.slice(40, -40);
    expect(largestDifference(inner(values), inner(tone(1000, 1600)))).toBeLessThan(2e-3);
  },
);

test("channels are mixed or spread to the input's", async () => {
  const [left, right] = [tone(300, 100), tone(700, 100)];
  const stereo = await wav([left, right]);
  for (const [shape, file, expected] of [
    [[1, 100], stereo, left.map((value, at) => (value + right[at]) / 2)],
    [[1, 100, 2], stereo, left.flatMap((value, at) => [value, right[at]])],
    [[1, 2, 100], stereo, [...left, ...right]],
    [[1, 2, 100], await wav([left]), [...left, ...left]],
  ] as const) {
    expect(largestDifference(valuesOf(await read([...shape], file)), expected)).toBeLessThan(1e-4);
  }
});

test('zeros fill a short recording, and an input of any length takes it whole', async () => {
  const file = await wav([tone(440, 70)]);
  expect(valuesOf(await read([1, 200], file)).slice(70)).toEqual(Array(130).fill(0));
  expect((await read([1], file, { shapeSignature: [-1] }))[0].inputs[0].shape).toEqual([70]);
  const codes = valuesOf(await read([1, 70], file, { type: 'int16' }));
  expect(codes).toEqual(tone(440, 70).map((value) => Math.round(Math.fround(value) * 32768) + 0));
});

test('what cannot be read as a waveform is refused with the cause', async () => {
  const file = await wav([tone(440, 100)], 22_050);
  const model = await passThrough({ x: { shape: [1, 100] } });
  await expectRefusal(
    describeData(model, file),
    'bad-data',
    /22050 samples a second.*--audio-rate/,
  );
  await expectRefusal(read([1, 98, 40], file), 'bad-data', /not the shape of a waveform/);
  await expectRefusal(
    read([1, 100], named('a.wav', 'ID3')),
    'bad-data',
    /'a.wav' cannot be read as WAV/,
  );
});

test("the rate in the model's metadata is the default", async () => {
  const bytes = await judge('mediapipe_tasks.audio_metadata', { rate: 8000 });
  const model = await passThrough(
    { x: { shape: [1, 100] } },
    { metadata: [{ name: 'TFLITE_METADATA', bytes }] },
  );
  const file = await wav([tone(440, 800)]);
  expect(await readSamples(model, file)).toHaveLength(4);
  expect(await readSamples(model, file, { audioRate: RATE })).toHaveLength(8);
});

test('a recording from a pipe has no length in its header, and an empty one is named', async () => {
  const { name, contents } = await wav([tone(440, 800)]);
  const piped = Buffer.from(contents);
  for (const at of [4, piped.indexOf('data') + 4]) piped.writeUInt32LE(0xffff_ffff, at);
  expect(await read([1, 100], named(name, piped))).toEqual(
    await read([1, 100], named(name, contents)),
  );
  const empty = named(name, contents.subarray(0, piped.indexOf('data') + 8));
  await expectRefusal(read([1, 100], empty), 'bad-data', /'a.wav' holds no sound/);
});

test.each(['a', 'mu'])('every code of %s-law has the value that Python gives it', async (law) => {
  const { file, values } = await judge('data_files.telephone_wav', { law });
  expect(largestDifference(valuesOf(await read([1, 256], named('a.wav', file))), values)).toBe(0);
});

test('resampled windows join without a seam, also out of a ZIP', async () => {
  const file = await wav([tone(1000, 4410, 44_100)], 44_100);
  const whole = valuesOf(await read([1600], file));
  for (const data of [file, zipSync({ 'a.wav': file.contents })]) {
    expect(largestDifference(valuesOf(await read([100], data)), whole)).toBeLessThan(1e-4);
  }
});

test('a recording that is cut short is refused, or skipped with a warning', async () => {
  const file = await wav([tone(440, 800)]);
  const files = [file, named('cut.wav', file.contents.subarray(0, 500))];
  await expectRefusal(read([1, 100], files), 'bad-data', /'cut.wav'.* 444 of its 1600 bytes/);
  const model = await passThrough({ x: { shape: [1, 100] } });
  const summary = await describeData(model, files, { audioRate: RATE, skipInvalid: true });
  expect([summary.samples, ...codesOf(summary)]).toEqual([8, 'files-passed-over']);
});

test.each([
  ['decoded_sample_data', 'decoded_sample_data:1', 'int32'],
  ['input', 'sr', 'int64'],
  ['waveform', 'sample_rate', 'float32'],
] as const)('beside %s, the input %s gets the rate', async (waveform, rate, type) => {
  const model = await passThrough({
    [waveform]: { shape: [100, 1] },
    [rate]: { type, shape: [1] },
  });
  const file = await wav([tone(440, 100, 8000)], 8000);
  expect(valuesOf(await readSamples(model, file, { audioRate: RATE }), 1)).toEqual([RATE, RATE]);
  const own = await readSamples(model, file);
  expect(valuesOf(own, 1)).toEqual([8000]);
  expect(largestDifference(valuesOf(own), tone(440, 100, 8000))).toBeLessThan(1e-4);
  expect(codesOf(await describeData(model, file))).toEqual(['audio-rate-assumed']);
});

test('an input for the length does not get the rate', async () => {
  const model = await passThrough({
    x: { shape: [1, 100] },
    length: { type: 'int32', shape: [1] },
  });
  const job = readSamples(model, { x: await wav([tone(440, 100)]) }, { audioRate: RATE });
  await expectRefusal(job, 'bad-data', /no data for the input 'length'/);
});

test('a rate in kilohertz is refused with the one that was meant', async () => {
  const model = await passThrough({ x: { shape: [1, 100] } });
  const file = await wav([tone(440, 800)]);
  for (const [audioRate, meant] of [
    [8, /--audio-rate 8000/],
    [44, /--audio-rate 44100/],
    [44.1, /44100/],
  ] as const) {
    await expectRefusal(readSamples(model, file, { audioRate }), 'bad-argument', meant);
  }
  const sensor = await wav([tone(5, 400, 200)], 200);
  expect(await readSamples(model, sensor, { audioRate: 100 })).toHaveLength(2);
});
