// Text as samples for models without KV caches: encoders, and decoders that keep no state.
import { describeData, quantize, readSamples, type TensorDescription } from 'bitpress';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { bitpress } from '../../support/command.ts';
import {
  codesOf,
  expectRefusal,
  folderWith,
  named,
  passThrough,
  valuesOf,
} from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import { prose, START_ID, tokenizerJson, wordPieceJson } from '../../support/language-models.ts';
import { Graph } from '../../support/models.ts';

const row = (length: number, type = 'int32') => ({ type, shape: [1, length] }) as TensorDescription;
const bpe = tokenizerJson();
const wordPiece = { tokenizer: named('tokenizer.json', wordPieceJson()) };
const encode = (tokenizer: string | Uint8Array, texts: string[], special = false) =>
  judge('token_ids.encode', { tokenizer, texts, special }) as Promise<number[][]>;

/** Embeds its ids, and gives `scores` values for each. */
function embedding(length: number, vocabulary: number, scores: number) {
  const graph = new Graph();
  const ids = graph.input([1, length], { name: 'input_ids', type: 'int32' });
  const rows = graph.op('GATHER', [graph.random([vocabulary, 64]), ids], [1, length, 64]);
  const inputs = [rows, graph.random([scores, 64]), null];
  const options = { keep_num_dims: true };
  return graph.output(graph.op('FULLY_CONNECTED', inputs, [1, length, scores], options)).build();
}

describe('an encoder', async () => {
  const model = await passThrough({ input_ids: row(8) });
  const lines = ['bada kilo', 'mesa, zé'];
  const encoded = await encode(wordPieceJson(), lines, true);
  const padded = encoded.flatMap((ids) => [...ids, ...Array(8 - ids.length).fill(0)]);
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
  const records = lines.map((text) => JSON.stringify({ id: [7], text }));

  test.each([
    ['lines', named('a.txt', `${lines.join('\n\n')}\n`)],
    ['a byte-order mark and CRLF', named('a.txt', `\ufeff${lines.join('\r\n')}`)],
    ['UTF-16', named('a.txt', utf16(lines.join('\r\n')))],
    ['UTF-16, big-endian', named('a.txt', utf16(lines.join('\r')).swap16())],
    ['a file of any name', named('wiki.test.raw', lines.join('\n'))],
    ['records', named('a.jsonl', records.join('\n'))],
    ['records from Python', named('a.jsonl', ['{"text": null, "x": NaN}', ...records].join('\n'))],
    ['records in a .json', named('a.json', records.join('\n'))],
    ['bare strings', named('a.jsonl', lines.map((line) => JSON.stringify(line)).join('\n'))],
    ['a JSON list', named('a.json', JSON.stringify(lines, null, 2))],
    ['a ZIP', named('a.zip', zipSync({ 'a.txt': Buffer.from(lines.join('\n')) }))],
    [
      'a folder with notes and settings',
      [
        named('set/10.md', lines[1]),
        named('set/2.txt', lines[0]),
        named('set/README.md', 'Two lines.'),
        named('set/tokenizer.json', wordPieceJson()),
      ],
    ],
  ])('reads %s', async (_, data) => {
    expect(valuesOf(await readSamples(model, data, wordPiece))).toEqual(padded);
  });

  test('gets masks, segments and positions, and a long line keeps its closing token', async () => {
    const bert = await passThrough({
      input_word_ids: row(6, 'int64'),
      input_mask: row(6),
      input_type_ids: row(6),
      position_ids: row(6),
      extended_mask: { shape: [1, 1, 1, 6] },
    });
    const samples = await readSamples(bert, named('a.txt', 'ba da\nba da ki lo me sa'), wordPiece);
    const [short, long] = await encode(wordPieceJson(), ['ba da', 'ba da ki lo'], true);
    expect(valuesOf(samples, 0)).toEqual([...short, 0, 0, ...long]);
    expect(valuesOf(samples, 1)).toEqual([1, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1, 1]);
    expect(valuesOf(samples, 2)).toEqual(Array(12).fill(0));
    expect(valuesOf(samples, 3)).toEqual([0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5]);
    expect(valuesOf(samples.slice(0, 1), 4)).toEqual([0, 0, 0, 0, -Infinity, -Infinity]);
  });

  test('with a fixed batch gets its lines in groups', async () => {
    const pairs = await passThrough({ input_ids: { type: 'int32', shape: [2, 8] } });
    const samples = await readSamples(pairs, named('a.txt', lines.join('\n')), wordPiece);
    expect(samples).toHaveLength(1);
    expect(valuesOf(samples)).toEqual(padded);
  });

  test('has labels from records, from labels.txt and from folders', async () => {
    const labelled = lines.map((text, at) => JSON.stringify({ text, label: 1 - at }));
    for (const data of [
      named('a.jsonl', labelled.join('\n')),
      [named('a.txt', lines.join('\n')), named('labels.txt', '1\n0\n')],
      [named('a/1/x.txt', lines[0]), named('b/0/x.txt', lines[1])],
    ]) {
      const samples = await readSamples(model, data, wordPiece);
      expect(samples.map(({ label }) => label)).toEqual([1, 0]);
    }
  });

  test('still takes token ids from tables and JSON, whatever text is beside them', async () => {
    const ids = [1, 2, 3, 4, 5, 6, 7, 8];
    for (const data of [
      named('a.txt', `a b c d e f g h\n${ids.join(' ')}\n`),
      named('a.jsonl', JSON.stringify({ text: 'bada', input_ids: ids })),
      [named('a.csv', ids.join()), named('about.txt', 'One row of ids.')],
    ]) {
      expect(valuesOf(await readSamples(model, data))).toEqual(ids);
    }
  });

  test.each([
    ['Latin-1', named('a.txt', Buffer.from('un café noir', 'latin1')), /'a.txt' is not UTF-8/],
    ['another field', named('a.jsonl', '{"body": "ba"}'), /no field 'text'.* line 1 of 'a.jsonl'/],
    ['a broken record', named('a.jsonl', '"ba"\n\n"da'), /line 3 of 'a.jsonl' is not valid JSON/],
  ])('refuses %s', (_, data, message) =>
    expectRefusal(readSamples(model, data, wordPiece), 'bad-data', message),
  );

  test('says what text lacks: a tokenizer, the right one, or inputs that it can fill', async () => {
    const text = named('a.txt', 'zu zo');
    const refused = (message: RegExp, ...args: Parameters<typeof readSamples>) =>
      expectRefusal(readSamples(...args), 'bad-data', message);
    await refused(
      /'a.txt' is text, and the model comes with no tokenizer.*--tokenizer/,
      model,
      text,
    );
    const small = await embedding(8, 50, 4);
    await refused(
      /not this model's.* id \d+, but the model's vocabulary has 50/,
      small,
      text,
      wordPiece,
    );
    const captioner = await passThrough({ input_ids: row(8), image: { shape: [1, 4] } });
    await refused(/The model needs 'image'/, captioner, text, wordPiece);
    await refused(/no input for token ids/, await passThrough({ x: { shape: [1, 4] } }), text);
    const summary = await describeData(await embedding(8, 999, 4), text, wordPiece);
    expect(codesOf(summary)).toEqual(['tokenizer-mismatch']);
  });

  test('refuses a SentencePiece model whose ids the model may have shifted', async () => {
    const text = named('a.txt', 'bada kilo');
    const train = (more: object) =>
      judge('token_ids.train_sentencepiece', {
        text: prose(4000),
        options: { vocab_size: 100, ...more },
      });
    const [plain, padded] = [await train({}), await train({ pad_id: 3 })];
    const read = async (own: Uint8Array, tokenizer: Uint8Array, name = 'a.model') =>
      readSamples(own, text, { tokenizer: named(name, tokenizer) });
    const message = /100 tokens, but the model's vocabulary has 102.*tokenizer.json/;
    await expectRefusal(read(await embedding(8, 102, 4), plain), 'bad-data', message);
    await expectRefusal(read(model, plain, 'sentencepiece.bpe.model'), 'bad-data', /fairseq/);
    expect(await read(await embedding(8, 100, 4), plain)).toHaveLength(1);
    // T5's table is padded to a round size in this way.
    expect(await read(await embedding(8, 128, 4), padded)).toHaveLength(1);
  });

  test('is quantized from the command, which spares the tokenizer', async () => {
    const folder = folderWith({
      'model.tflite': await embedding(8, 384, 32),
      'text.txt': prose(3000),
      'tokenizer.json': bpe,
    });
    const line = 'quantize model.tflite -c text.txt --tokenizer tokenizer.json --json -o';
    const { report } = JSON.parse((await bitpress(folder, `${line} out.tflite`)).stdout);
    expect(report.verdict).toMatchObject({ status: 'pass', basis: 'held-out' });
    expect((await bitpress(folder, `${line} tokenizer.json`)).code).not.toBe(0);
  });
});

describe('a decoder without state', async () => {
  const model = await embedding(32, 384, 384);
  const windowsOf = async (text: string, more = {}, tokenizer: string | Uint8Array = bpe) => {
    const options = { tokenizer: named('tokenizer', tokenizer), ...more };
    const samples = await readSamples(model, named('a.txt', text), options);
    return samples.map(({ inputs }) => [...inputs[0].data] as number[]);
  };

  test('gets all of a short text, in windows that begin with the start token', async () => {
    const text = prose(400);
    const options = { vocab_size: 384, model_type: 'bpe' };
    const pieces = await judge('token_ids.train_sentencepiece', { text: prose(4000), options });
    for (const [tokenizer, own] of [
      [bpe, text],
      [pieces, text.replaceAll('\n', ' ')],
    ]) {
      const [ids] = await encode(tokenizer, [own]);
      const windows = await windowsOf(own.replaceAll('\n', '\r\n'), {}, tokenizer);
      expect(windows.map(([first]) => first)).toEqual(
        Array(Math.ceil(ids.length / 31)).fill(START_ID),
      );
      expect(windows.flatMap((window) => window.slice(1)).slice(0, ids.length)).toEqual(ids);
    }
  });

  test.each([
    [{}, 64, 2000],
    [{}, 64, 40_000],
    [{ maxSamples: 100 }, 100, 40_000],
    [{ maxSamples: 3 }, 3, 40_000],
  ])('with %j gets %i windows, spread over %i words', async (options, count, words) => {
    const text = prose(words);
    const [ids] = await encode(bpe, [text]);
    const all =
      String.fromCharCode(...ids.slice(0, 60_000)) + String.fromCharCode(...ids.slice(60_000));
    const windows = await windowsOf(text, options);
    expect(windows).toHaveLength(count);
    windows.slice(0, -1).forEach((window, at) => {
      const start = all.indexOf(String.fromCharCode(...window.slice(1)));
      expect(start).not.toBe(-1);
      expect(Math.abs((start / ids.length) * count - at)).toBeLessThan(1.5);
    });
  });

  test('gets a causal mask', async () => {
    const graph = new Graph();
    graph.input([1, 3], { name: 'tokens', type: 'int32' });
    graph.input([1, 1, 3, 3], { name: 'mask' });
    const masked = await graph.output(graph.random([1, 384])).build();
    const options = { tokenizer: named('tokenizer', bpe), count: 1 };
    const samples = await readSamples(masked, named('a.txt', prose(9)), options);
    const hidden = -Infinity;
    expect(valuesOf(samples, 1)).toEqual([0, hidden, hidden, 0, 0, hidden, 0, 0, 0]);
  });
});

test('a mask of minus infinity is calibrated on like any data', async () => {
  const graph = new Graph();
  const [x, mask] = ['x', 'mask'].map((name) => graph.input([1, 64], { name }));
  const scores = graph.op('FULLY_CONNECTED', [x, graph.random([64, 64], {}, 0.1), null], [1, 64]);
  const masked = graph.op('ADD', [scores, mask], [1, 64]);
  const model = await graph.output(graph.op('SOFTMAX', [masked], [1, 64], { beta: 1 })).build();
  const calibration = Array.from({ length: 40 }, (_, sample) => ({
    x: Float32Array.from({ length: 64 }, graph.next),
    mask: Float32Array.from({ length: 64 }, (_, at) => (at > sample ? -Infinity : 0)),
  }));
  const { report } = await quantize(model, { calibration });
  expect(report.verdict.status).toBe('pass');
});
