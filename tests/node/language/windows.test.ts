// Text and token ids as samples of a decoder with KV caches, and its continuations.
import {
  calibrate,
  describeData,
  generate,
  quantize,
  readSamples,
  run,
  toNpy,
  validate,
} from 'bitpress';
import { describe, expect, test } from 'vitest';
import { bitpress } from '../../support/command.ts';
import { expectRefusal, folderWith, named, valuesOf } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import {
  decoder,
  languageContainer,
  packContainer,
  prose,
  START_ID,
  TINY_DECODER,
  tokenizerJson,
  tokenWindows,
} from '../../support/language-models.ts';
import { convNet } from '../../support/models.ts';

const [model, container] = [await decoder(), await languageContainer()];
const tokenizer = named('tokenizer.json', tokenizerJson());
const text = named('text.txt', prose(3000));
const pieces: Uint8Array = await judge('token_ids.train_sentencepiece', {
  text: prose(4000),
  options: { vocab_size: TINY_DECODER.vocabulary, model_type: 'bpe' },
});

describe('windows', () => {
  const firstWindow = async (file: Uint8Array, options = {}) =>
    valuesOf(await readSamples(file, named('a.txt', 'bada kilo'), options));
  const idsBy = async (own: string | Uint8Array) =>
    (await judge('token_ids.encode', { tokenizer: own, texts: ['bada kilo'] }))[0];

  test("fill the context, 64 of them, by the container's tokenizer or the one given", async () => {
    const samples = await readSamples(container, text);
    expect(samples).toHaveLength(64);
    expect(samples[0].inputs).toMatchObject([{ type: 'int32', shape: [TINY_DECODER.context] }]);
    expect(await readSamples(model, text, { tokenizer })).toEqual(samples);
    const expected = [START_ID, ...(await idsBy(pieces))];
    const withPieces = await packContainer({ model, tokenizer: pieces, startId: START_ID });
    expect(await firstWindow(withPieces)).toEqual(expected);
    expect(await firstWindow(container, { tokenizer: pieces })).toEqual(expected);
  });

  test('have 256 tokens where the context is longer', async () => {
    const [first] = await readSamples(await decoder({ context: 300 }), text, { tokenizer });
    expect(first.inputs[0].shape).toEqual([256]);
  });

  test('begin with the start token that the container names, or with none', async () => {
    const bare = tokenizerJson({ start: false });
    const ids = await idsBy(bare);
    expect(await firstWindow(await packContainer({ model, tokenizer: bare }))).toEqual(ids);
    const starting = await packContainer({ model, tokenizer: tokenizerJson() });
    expect(await firstWindow(starting)).toEqual(ids);
    const withStart = await packContainer({ model, tokenizer: bare, startId: 7 });
    expect(await firstWindow(withStart)).toEqual([7, ...ids]);
  });

  test('come from token ids, under their usual names or none', async () => {
    const ids = tokenWindows(2, 5);
    const rows = [[...ids.data.subarray(0, 5)], [...ids.data.subarray(5)]];
    const records = rows.map((row) => JSON.stringify({ input_ids: row, attention_mask: [1] }));
    for (const data of [
      ids,
      { input_ids: ids },
      named('tokens.npy', toNpy(ids)),
      named('a.jsonl', records.join('\n')),
      rows.map((row) => Int32Array.from(row)),
    ]) {
      const samples = await readSamples(container, data);
      expect(samples.map(({ inputs }) => [...inputs[0].data])).toEqual(rows);
    }
  });

  test('are refused where they do not fit the model', async () => {
    const refused = (message: RegExp, ...args: Parameters<typeof readSamples>) =>
      expectRefusal(readSamples(...args), 'bad-data', message);
    await refused(/2 to 64 token ids, but sample 0 .* has 65/, model, tokenWindows(2, 65));
    await refused(/vocabulary has 384 tokens, but sample 0 has the id 384/, model, [[1, 384]]);
    await refused(/comes with no tokenizer/, model, text);
    const larger = { tokenizer: named('large.json', tokenizerJson({ vocabulary: 2000 })) };
    await refused(/'large.json' is not this model's: it has 2000 tokens/, model, text, larger);
    await expectRefusal(run(model, tokenWindows(2, 5)), 'bad-data', /call generate/);
    const part = { tokens: tokenWindows(2, 1), input_pos: tokenWindows(2, 1) };
    await refused(/does not say which it is for/, model, part);
  });
});

test('a container without a decoder takes samples like a plain model', async () => {
  const plain = await packContainer({ model: await convNet() });
  const { inputs } = await describeData(plain, { random: 3 });
  expect(inputs).toMatchObject([{ name: 'image', samples: 3 }]);
});

test('a container is calibrated, validated and inspected on text', async () => {
  const options = { maxSamples: 3 };
  const { samples, statistics } = await calibrate(container, text, options);
  expect(samples).toBe(3);
  expect(Object.keys(statistics.model_qsvs)).toContainEqual(expect.stringMatching(/layer_1/));

  const recipe = 'dynamic_wi4b32_afp32';
  const { model: quantized } = await quantize(container, { recipe, allowDegraded: true });
  const windows = (await readSamples(container, text, options)).map(({ inputs }) => inputs[0]);
  const expected = await judge('language.compare', { reference: container, quantized, windows });
  const { verdict } = await validate(container, quantized, text, options);
  expect(verdict.outputs[0].softmaxKl! / expected.kl).toBeCloseTo(1, 1);

  const folder = folderWith({
    'a.litertlm': container,
    'b.litertlm': quantized,
    'a.txt': text.contents,
  });
  const printed = async (line: string) => (await bitpress(folder, line)).stdout;
  expect(await printed('validate a.litertlm b.litertlm -d a.txt --max-samples 3')).toMatch(
    /perplexity/i,
  );
  expect(await printed('inspect a.litertlm')).toMatch(/context of 64 tokens.*vocabulary of 384/);
});

describe('generate', () => {
  const prompt = 'bada kilo mesa';

  test('writes what the official runtime does, with either kind of tokenizer', async () => {
    for (const own of [tokenizerJson(), pieces]) {
      const [encoded] = await judge('token_ids.encode', { tokenizer: own, texts: [prompt] });
      const ids = [START_ID, ...encoded];
      const following = await judge('language.greedy', { model, prompt: ids, count: 12 });
      const whole = await judge('token_ids.decode', {
        tokenizer: own,
        ids: [...ids, ...following],
      });
      const file = await packContainer({ model, tokenizer: own, startId: START_ID });
      expect(prompt + (await generate(file, prompt, { maxTokens: 12 }))).toBe(whole);
    }
  });

  test('ends where the context is full, and refuses what it cannot continue', async () => {
    const full = await generate(model, prompt, { tokenizer, maxTokens: 1000 });
    expect(full).toBe(await generate(container, prompt));
    await expectRefusal(generate(container, prose(99)), 'bad-argument', /takes 1 to 63/);
    await expectRefusal(generate(model, prompt), 'bad-data', /no tokenizer/);
    await expectRefusal(generate(await convNet(), prompt), 'unsupported', /no decoder/);
  });
});
