// Whisper's and T5's layouts, from recordings and text to a verdict on their transcripts.
import { readFileSync } from 'node:fs';
import { calibrate, type DataInput, inspect, quantize, readSamples, validate } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { bitpress } from '../../support/command.ts';
import {
  expectRefusal,
  folderWith,
  largestDifference,
  named,
  valuesOf,
} from '../../support/data.ts';
import {
  chirp,
  filesOf,
  MEL,
  recordings,
  T5_FILES,
  T5_RULES,
  t5Like,
  WHISPER_FILES,
  WHISPER_GENERATION,
  WHISPER_RULES,
  whisperLike,
} from '../../support/encoder-decoders.ts';
import { judge } from '../../support/judge.mjs';
import { convNet } from '../../support/models.ts';
import { prose, tokenizerJson } from '../../support/texts.mjs';

const [whisper, t5, clips] = [await whisperLike(), await t5Like(), await recordings(20)];
const checkpoint = filesOf(WHISPER_FILES);
const lines = named(
  'lines.txt',
  Array.from({ length: 20 }, (_, at) => prose(3 + (at % 5), at + 1).replaceAll('\n', ' ')).join(
    '\n',
  ),
);
const QUICK = { runtimeCheck: false, allowDegraded: true } as const;
const INT4 = 'weight_only_wi4_afp32';

async function onLiteRt(original: Uint8Array, quantized: Uint8Array, data: DataInput) {
  const isText = data === lines;
  const loaded = await readSamples(original, data, {
    checkpoint: isText ? filesOf(T5_FILES) : checkpoint,
  });
  const samples = loaded.map(({ inputs }) => inputs);
  const rules = isText ? T5_RULES : WHISPER_RULES;
  return judge('encoder_decoder.compare', {
    original,
    quantized,
    samples,
    rules,
    tokenizer: tokenizerJson(),
  });
}

test('the two halves are recognized by their ports', async () => {
  const found = { encoder: 0, decoder: 1, vocabulary: 384 };
  expect((await inspect(whisper)).encoderDecoder).toEqual({ ...found, context: 20 });
  expect((await inspect(t5)).encoderDecoder).toEqual({ ...found, context: 24 });
  expect((await inspect(await convNet())).encoderDecoder).toBeUndefined();
});

test("a recording becomes NumPy's log-mel features", async () => {
  const samples = await readSamples(whisper, clips.slice(0, 3), { checkpoint });
  expect(samples.map(({ signature }) => signature)).toEqual(['encode', 'encode', 'encode']);
  for (const [at, sample] of samples.entries()) {
    const expected = await judge('encoder_decoder.log_mel', { sound: chirp(at + 1), ...MEL });
    expect(largestDifference(valuesOf([sample]), expected.data)).toBeLessThan(1e-3);
  }
});

describe.each([
  ['Whisper', whisper, clips, checkpoint],
  [
    'Whisper with a row as long as its layers are wide',
    await whisperLike({ length: 32 }),
    clips,
    checkpoint,
  ],
  [
    'Whisper that must run at full length',
    await whisperLike({ sumsTokens: true }),
    clips,
    checkpoint,
  ],
  ['T5', t5, lines, filesOf(T5_FILES)],
])('%s', (_, model, data, checkpoint) => {
  test('has the transcripts, word errors and KL of plain decoding on LiteRT', async () => {
    const { model: quantized } = await quantize(model, { recipe: INT4, ...QUICK });
    const { verdict } = await validate(model, quantized, data, { checkpoint });
    const expected = await onLiteRt(model, quantized, data);
    expect(verdict).toMatchObject({
      status: 'fail',
      samples: 20,
      outputs: [{ kind: 'transcript' }],
    });
    expect(verdict.transcripts).toHaveLength(16);
    for (const { sample, reference, quantized } of verdict.transcripts!)
      expect({ reference, quantized }).toEqual(expected.texts[sample]);
    expect(verdict.transcripts![0].quantized).not.toBe(verdict.transcripts![0].reference);
    expect(verdict.outputs[0].wordErrors).toBeCloseTo(expected.wordErrors, 9);
    expect(verdict.outputs[0].softmaxKl! / expected.kl).toBeCloseTo(1, 3);
  });
});

describe.each([
  ['Whisper', whisper, clips, checkpoint],
  ['T5', t5, lines, filesOf(T5_FILES)],
])('%s', (_, model, data, checkpoint) => {
  test('is fitted to its transcripts, whatever the number of threads', async () => {
    const options = { recipe: INT4, calibration: data, checkpoint, ...QUICK };
    const rounded = await quantize(model, options);
    const fitted = await quantize(model, { ...options, effort: 'best', jobs: 1 });
    const again = await quantize(model, { ...options, effort: 'best', jobs: 3 });
    expect(again.model).toEqual(fitted.model);
    expect(again.report.verdict).toEqual(fitted.report.verdict);
    const [before, after] = [
      await onLiteRt(model, rounded.model, data),
      await onLiteRt(model, fitted.model, data),
    ];
    expect(after.kl).toBeLessThan(0.7 * before.kl);
  });
});

test('a model writes all its own words', async () => {
  const { verdict } = await validate(whisper, whisper, clips, { checkpoint });
  expect(verdict).toMatchObject({ status: 'pass', outputs: [{ wordErrors: 0, softmaxKl: 0 }] });
  expect(verdict.headline).toMatch(/^Writes all \d+ of the original's words, on 20 samples/);
});

test('a good result passes, and both its signatures run on LiteRT.js', async () => {
  const { report } = await quantize(whisper, { recipe: 'float16', calibration: clips, checkpoint });
  expect(report.verdict.status).toBe('pass');
  expect(report.verdict.transcripts![0].origin).toMatch(/^'\d+\.wav' from 0\.00 s$/);
  expect(report.runtime?.outputs?.map(({ signature }) => signature)).toEqual(['encode', 'decode']);
  expect(report.warnings).toEqual([]);
});

test('a size goal is met by measuring transcripts', async () => {
  const { model: plain } = await quantize(whisper, { recipe: 'dynamic_wi8_afp32', ...QUICK });
  const maxBytes = plain.length - 2000;
  const options = { calibration: clips, checkpoint, effort: 'best', maxBytes, ...QUICK } as const;
  const { model, report } = await quantize(whisper, options);
  expect(model.length).toBeLessThanOrEqual(maxBytes);
  const { kl } = await onLiteRt(whisper, model, clips);
  expect(Math.abs(report.verdict.outputs[0].softmaxKl! / kl - 1)).toBeLessThan(0.1);
});

test('what the padding holds changes neither the fit nor the verdict', async () => {
  // With every token a stop, each transcript ends right after its first.
  const ids = Array.from({ length: 384 }, (_, id) => id);
  const generation = JSON.stringify({
    ...WHISPER_GENERATION,
    eos_token_id: ids,
    begin_suppress_tokens: [],
  });
  const checkpoint = filesOf({ ...WHISPER_FILES, 'generation_config.json': generation });
  const without = ['products', 'gates', 'norms', 'masks', 'equalization', 'attention'] as const;
  const options = {
    recipe: INT4,
    calibration: clips,
    checkpoint,
    effort: 'best',
    without: [...without],
    ...QUICK,
  } as const;
  const divergences = [];
  for (const model of [whisper, await whisperLike({ shiftsFrom: 4 })]) {
    const { report } = await quantize(model, options);
    expect(report.search?.methods).toContain('rounding');
    divergences.push(report.verdict.outputs[0].softmaxKl);
  }
  expect(divergences[1]).toBe(divergences[0]);
});

test("calibrating on recordings gives the decoder's ranges too", async () => {
  const { statistics, samples } = await calibrate(whisper, clips, { checkpoint });
  expect(samples).toBe(20);
  const { model } = await quantize(whisper, { recipe: 'static_wi8_ai16', statistics, ...QUICK });
  const { verdict } = await validate(whisper, model, clips, { checkpoint });
  const { kl } = await onLiteRt(whisper, model, clips);
  expect(Math.abs(verdict.outputs[0].softmaxKl! / kl - 1)).toBeLessThan(0.1);
});

test('samples made by hand for both signatures are compared as tensors', async () => {
  const data = { encode: { random: 4 }, decode: { random: 4 } };
  const { verdict, outputs } = await validate(whisper, whisper, data, { checkpoint });
  expect(verdict.transcripts).toBeUndefined();
  expect(outputs).toHaveLength(2);
});

test('the command takes two folders, and shows the transcript that differs most', async () => {
  const within = (folder: string, files: typeof clips) =>
    Object.fromEntries(files.map(({ name, contents }) => [`${folder}/${name}`, contents]));
  const folder = folderWith({
    'model.tflite': whisper,
    ...within('clips', clips),
    ...within('hf', checkpoint),
  });
  const line = `quantize model.tflite -c clips --checkpoint hf -r ${INT4} --no-runtime-check -o`;
  const refused = await bitpress(folder, `${line} small.tflite`);
  expect(refused.stderr).toMatch(/refused\. .*% word errors \(over 5\.0%\)/);
  const allowed = await bitpress(folder, `${line} small.tflite --allow-degraded`);
  expect(allowed.stdout).toMatch(
    /transcript is that of 'clips\/\d+\.wav'.*\n {2}original: .*\n {2}quantized: /,
  );
  expect((await bitpress(folder, `${line} hf/tokenizer.json --allow-degraded`)).code).not.toBe(0);
  expect(readFileSync(`${folder}/hf/tokenizer.json`, 'utf8')).toBe(WHISPER_FILES['tokenizer.json']);
});

describe('refusals', () => {
  const changed = (file: keyof typeof WHISPER_FILES, fields: object) => ({
    [file]: JSON.stringify({ ...JSON.parse(WHISPER_FILES[file]), ...fields }),
  });

  test.each([
    [{ 'tokenizer.json': undefined }, /has no tokenizer\.json/],
    [{ 'generation_config.json': undefined }, /has no generation_config\.json/],
    [{ 'preprocessor_config.json': undefined }, /has no preprocessor_config\.json/],
    [{ 'generation_config.json': '{"eos_' }, /'generation_config\.json' is damaged/],
    [{ 'preprocessor_config.json': '[]' }, /holds no settings/],
    [
      changed('preprocessor_config.json', { feature_size: 128 }),
      /has 128 mel bands.*\[1, 20, 48\]/,
    ],
    [changed('preprocessor_config.json', { hop_length: '160' }), /'hop_length' must be a whole/],
    [changed('preprocessor_config.json', { n_fft: 1e6 }), /Windows of 1000000 samples/],
    [changed('preprocessor_config.json', { feature_extractor_type: 'AST' }), /names AST/],
    [changed('generation_config.json', { eos_token_id: null }), /has no 'eos_token_id'/],
    [changed('generation_config.json', { eos_token_id: 50257 }), /not this model's.*50257/],
  ])('a checkpoint with a fault: %#', async (files, message) => {
    const checkpoint = filesOf({ ...WHISPER_FILES, ...files });
    await expectRefusal(calibrate(whisper, clips, { checkpoint }), 'bad-data', message);
  });

  test('recordings without a checkpoint', async () => {
    await expectRefusal(calibrate(whisper, clips), 'bad-data', /--checkpoint/);
    await expectRefusal(calibrate(whisper, { encode: clips }), 'bad-data', /--checkpoint/);
  });

  test('a metric, which would never see a transcript', async () => {
    const job = validate(whisper, whisper, clips, { checkpoint, metric: () => 1 });
    await expectRefusal(job, 'bad-argument', /cannot score transcripts/);
  });
});
