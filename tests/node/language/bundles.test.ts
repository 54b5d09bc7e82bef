// A language model in MediaPipe's .task bundle, judged by Python's zipfile and by LiteRT-LM.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate, modelsInBundle, quantize, readSamples } from 'bitpress';
import { zipSync } from 'fflate';
import { PbfWriter } from 'pbf';
import { expect, test } from 'vitest';
import { bitpress } from '../../support/command.ts';
import { expectRefusal, folderWith, named } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import {
  decoder,
  embedder,
  prose,
  START_ID,
  TINY_DECODER,
  tokenizerJson,
} from '../../support/language-models.ts';
import { bundleOf } from '../../support/mediapipe.ts';

const DECODER = 'TF_LITE_PREFILL_DECODE';
const train = (text: string): Promise<Uint8Array> =>
  judge('token_ids.train_sentencepiece', {
    text,
    options: {
      ...{ vocab_size: TINY_DECODER.vocabulary, model_type: 'bpe' },
      normalization_rule_name: 'identity',
      // The start token is not the tokenizer's own, which shows whose is used.
      control_symbols: ['<go>'],
    },
  });
const GO_ID = 3;

/** An LlmParameters message, with the fields that MediaPipe's bundler writes. */
function parameters({ start = '<go>', stop = '</s>', mapsBytes = false } = {}) {
  const pbf = new PbfWriter();
  pbf.writeStringField(5, stop);
  pbf.writeStringField(6, start);
  if (mapsBytes) pbf.writePackedVarint(7, [1]);
  return pbf.finish();
}

const members = {
  [DECODER]: await decoder({ starts: 'scalar' }),
  TOKENIZER_MODEL: await train(prose(4000)),
  METADATA: parameters(),
};
const original = await bundleOf(members);
const text = named('text.txt', prose(600, 2));
const prompt = prose(6);

async function firstWindow(bundle: Uint8Array, data = text, options = {}) {
  const [{ file }] = (await modelsInBundle(bundle))!;
  const [{ inputs }] = await readSamples(file, data, options);
  return [...inputs[0].data] as number[];
}

test('the command fits a bundle to text, and LiteRT-LM runs the result as we do', async () => {
  const folder = folderWith({ 'a.task': original, 'text.txt': prose(2000, 2) });
  const flags = '--recipe dynamic_wi4b32_afp32 --effort best --allow-degraded --json --jobs 2';
  const run = await bitpress(folder, `quantize a.task -o b.task -c text.txt ${flags}`);
  expect(run.code, run.stderr).toBe(0);
  const { report } = JSON.parse(run.stdout);
  expect(report.verdict).toMatchObject({ basis: 'held-out', outputs: [{ kind: 'tokens' }] });

  const path = join(folder, 'b.task');
  const file = new Uint8Array(readFileSync(path));
  expect(report.bytes).toBe(file.length);
  expect(file.length).toBeLessThan(original.length * 0.7);
  // MediaPipe's web runtime looks for "PK" at byte 4.
  expect(file.subarray(0, 8)).toEqual(original.subarray(0, 8));
  const found = await judge('data_files.zip_members', { file });
  expect(Object.keys(found)).toEqual(Object.keys(members));
  for (const [name, { start, size, ...flags }] of Object.entries<any>(found)) {
    expect([start % 16, flags]).toEqual([0, { isStored: true, headerHasChecksum: true }]);
    if (name !== DECODER)
      expect([...file.subarray(start, start + size)]).toEqual([...members[name as 'METADATA']]);
  }
  const written = await judge('language.run', { file: path, prompt, count: 3 });
  expect(written.trim()).not.toBe('');
  expect((await generate(path, prompt, { maxTokens: 3 })).trim()).toBe(written.trim());
});

test('a path, a Blob, bytes and compressed members give the same bundle', async () => {
  const options = { recipe: 'dynamic_wi8_afp32' };
  const { model } = await quantize(original, options);
  const path = join(folderWith({ 'a.task': original }), 'a.task');
  const deflated = Buffer.concat([new Uint8Array(4), zipSync(members)]);
  for (const input of [path, new Blob([Uint8Array.from(original)]), deflated])
    expect((await quantize(input, options)).model).toEqual(model);
});

test("text gets the bundle's tokenizer and start token, unless the caller gives one", async () => {
  const ids = await firstWindow(original);
  const [expected] = await judge('token_ids.encode', {
    tokenizer: members.TOKENIZER_MODEL,
    texts: [prose(600, 2).split('\n')[0]],
  });
  expect(ids.slice(0, 6)).toEqual([GO_ID, ...expected.slice(0, 5)]);

  const without = await bundleOf({ ...members, METADATA: parameters({ start: '' }) });
  expect((await firstWindow(without)).slice(0, 5)).toEqual(ids.slice(1, 6));
  const tokenizer = named('tokenizer.json', tokenizerJson());
  expect((await firstWindow(original, text, { tokenizer }))[0]).toBe(START_ID);
});

test("the bundle's stop token ends a continuation", async () => {
  const first = await generate(original, prompt, { maxTokens: 1 });
  expect(first).not.toBe('');
  const METADATA = parameters({ stop: first.replaceAll(' ', '▁') });
  expect(await generate(await bundleOf({ ...members, METADATA }), prompt)).toBe('');
});

test("text is spelled in GPT-2's characters where the metadata asks for that", async () => {
  const plain = `${prompt.trim()} é`;
  const spelled = plain.replaceAll(' ', 'Ġ').replaceAll('é', 'Ã©');
  const TOKENIZER_MODEL = await train(prose(4000).replaceAll(' ', 'Ġ') + '\nÃ©'.repeat(100));
  const bundle = (mapsBytes: boolean) =>
    bundleOf({ ...members, TOKENIZER_MODEL, METADATA: parameters({ mapsBytes }) });
  const ids = await firstWindow(await bundle(true), named('a.txt', plain));
  expect(ids).toEqual(await firstWindow(await bundle(false), named('a.txt', spelled)));
  expect(ids).not.toEqual(await firstWindow(await bundle(false), named('a.txt', plain)));
});

test('a size to reach counts the other members', async () => {
  const { model: int8 } = await quantize(original, { recipe: 'dynamic_wi8_afp32' });
  const padded = await bundleOf({ ...members, NOTES: new Uint8Array(500_000) });
  const options = { calibration: text, allowDegraded: true };
  const maxBytes = 500_000 + int8.length - 10_000;
  const { model } = await quantize(padded, { ...options, maxBytes });
  expect(model.length).toBeLessThanOrEqual(maxBytes);
  expect(model.length).toBeGreaterThan(maxBytes - 20_000);
  const tooSmall = quantize(padded, { ...options, maxBytes: 400_000 });
  await expectRefusal(tooSmall, 'goal-not-met', /the other members take 5\d{5}/);
});

test("the decoder follows LiteRT-LM's GPU back end, which reads blocks", async () => {
  const options = { recipe: 'dynamic_wi4b32_afp32', target: 'gpu', allowDegraded: true } as const;
  const { model } = await quantize(original, options);
  const file = join(folderWith({ 'a.task': model }), 'a.task');
  const run = (onGpu: boolean) => judge('language.run', { file, prompt, count: 2, onGpu });
  expect(await run(true)).toBe(await run(false));
});

test('a damaged member is refused by its checksum', async () => {
  const damaged = Uint8Array.from(original);
  damaged[original.length >> 1] ^= 1;
  await expectRefusal(quantize(damaged), 'bad-data', /PREFILL_DECODE' is damaged/);
});

test('a decoder reads text through the embedder beside it, and gets the bytes left', async () => {
  const design = { starts: 'scalar', separateEmbedder: true } as const;
  const parts = { [DECODER]: await decoder(design), TF_LITE_EMBEDDER: await embedder(design) };
  const bundle = await bundleOf({ ...members, ...parts });
  const { model: int8 } = await quantize(bundle, { recipe: 'dynamic_wi8_afp32' });
  const maxBytes = int8.length - 10_000;
  const options = { calibration: named('a.txt', prose(2000, 2)), allowDegraded: true };
  const { model, report } = await quantize(bundle, { ...options, maxBytes });
  expect(model.length).toBeLessThanOrEqual(maxBytes);
  const bases = report.sections!.map(({ modelType, report }) => [modelType, report.verdict.basis]);
  expect(bases).toEqual([
    [DECODER, 'held-out'],
    ['TF_LITE_EMBEDDER', 'synthetic'],
  ]);
  const file = join(folderWith({ 'a.task': bundle, 'b.task': model }), 'a.task');
  const run = (path: string) => judge('language.run', { file: path, prompt, count: 2 });
  expect((await generate(file, prompt, { maxTokens: 2 })).trim()).toBe((await run(file)).trim());
  expect(await run(join(file, '../b.task'))).not.toBe('');
});

test('without text, the decoder of a bundle writes its own', async () => {
  const options = { recipe: 'dynamic_wi4b32_afp32', effort: 'best', maxSamples: 8 } as const;
  const { report } = await quantize(original, { ...options, allowDegraded: true });
  expect(report.warnings.map(({ code }) => code)).toContain('own-text');
  expect(report.search!.trials.length).toBeGreaterThan(0);
});
