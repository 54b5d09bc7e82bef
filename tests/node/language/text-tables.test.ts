// Texts in CSV and TSV files, and pairs of texts, against the ids of Python's tokenizers.
import { describeData, readSamples, type TensorDescription } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { codesOf, expectRefusal, named, passThrough, valuesOf } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import { prose, tokenizerJson, wordPieceJson } from '../../support/language-models.ts';

const ids = { type: 'int32', shape: [1, 1], shapeSignature: [1, -1] } as TensorDescription;
const model = await passThrough({ input_ids: ids });
const options = { tokenizer: named('tokenizer.json', tokenizerJson({ vocabulary: 900 })) };
const read = (name: string, text: string | Uint8Array, more = {}) =>
  readSamples(model, named(name, text), { ...options, ...more });
const lines = (...all: unknown[]) => all.join('\n');

describe('a table of texts and labels', async () => {
  const texts = ['#bada, kilo \u2212 12', '"mesa" said 7; zé', 'ki'];
  const [a, b, c] = texts;
  const [qa, qb] = texts.map((text) => `"${text.replaceAll('"', '""')}"`);
  const tokenizer = tokenizerJson({ vocabulary: 900 });
  const expected = await judge('token_ids.encode', { tokenizer, texts, special: true });

  test.each([
    ['a.csv', lines('text,label', `${qa},1`, `${qb},0`, `${c},1`)],
    ['a.csv', lines('Reviews', 'Label;Sentence;note', `1;${a};`, `0;${qb};seen twice`, `1;${c};`)],
    ['a.csv', lines(',review,label', `0,${qa},1`, `1,${qb},0`, '2,,1', `3,${c},1`)],
    ['a.csv', lines('text,label', `${qa},good`, `${qb},bad`, `${c},good`)],
    ['a.tsv', lines(`${a}\t1`, `${b}\t0`, `${c}\t1`)],
    ['a.tsv', lines(`good\t${a}`, `bad\t${qb}`, `good\t${c}`)],
    ['a.txt', Buffer.from(`\ufefftext\tlabel\r\n${a}\t1\r\n${qb}\t0\r\n${c}\t1\r\n`, 'utf16le')],
  ])('%s: %j', async (name, text) => {
    const samples = await read(name, text, { classes: ['bad', 'good'] });
    expect(samples.map(({ inputs }) => [...inputs[0].data])).toEqual(expected);
    expect(samples.map(({ label }) => label)).toEqual([1, 0, 1]);
  });

  test('may have one column, or name its text by an option', async () => {
    expect(valuesOf(await read('a.csv', lines('text', qa, qb, c)))).toEqual(expected.flat());
    const table = lines('title,body,reply', ...[qa, qb, c].map((own) => `ba da,${own},ki lo`));
    await expectRefusal(read('a.csv', table), 'bad-data', /Name the one that holds the text/);
    expect(valuesOf(await read('a.csv', table, { columns: ['body'] }))).toEqual(expected.flat());
  });

  test('loses no text to a faulty label, and no text but a closing total', async () => {
    const file = lines('ba da ki lo\tabout 1', 'Total\t0', 'me sa\t1', 'Total\t2');
    expect((await read('a.tsv', file)).map(({ origin }) => origin)).toEqual(
      [1, 2, 3].map((line) => `line ${line} of 'a.tsv'`),
    );
  });

  test('says what it assumed and what it left out', async () => {
    const file = named('a.tsv', lines(`${a}\t1`, '\t0', `${b}\t0`));
    const summary = await describeData(model, file, options);
    expect(codesOf(summary)).toEqual(['table-read', 'text-columns-assumed']);
    expect(summary.tables).toMatchObject([
      { rows: 2, columns: ['column 1'], linesLeftOut: [{ reason: 'no-text', lines: [2] }] },
    ]);
  });

  test.each([
    [lines('text,label', 'ba da,1', 'ki, lo,0'), /3 cells on line 3, but 2 on line 1/],
    [lines('text,label', '"ba da,1', 'ki lo,0'), /quotation mark on line 2/],
    [Buffer.from('text,label\nun café noir,1', 'latin1'), /not UTF-8/],
  ])('is refused with the cause: %j', (text, message) =>
    expectRefusal(read('a.csv', text), 'bad-data', message),
  );
});

describe('pairs of texts', async () => {
  const LENGTH = 16;
  const row = { type: 'int32', shape: [1, LENGTH] } as TensorDescription;
  const reranker = await passThrough({ input_ids: row, token_type_ids: row, attention_mask: row });
  const words = (count: number, seed: number) =>
    prose(count, seed)
      .replace(/[^\p{L}]+/gu, ' ')
      .trim();
  const pairs = [
    [2, 2],
    [2, 30],
    [30, 2],
    [20, 30],
    [30, 20],
  ].map((counts) => counts.map(words));
  const records = (first: string, second: string) =>
    lines(...pairs.map(([a, b]) => JSON.stringify({ [second]: b, [first]: a })));

  const bert = JSON.parse(wordPieceJson());
  const [cls, sep] = ['[CLS]', '[SEP]'].map((token) => [token, bert.model.vocab[token]]);
  const withStep = (post_processor: object | null) => JSON.stringify({ ...bert, post_processor });
  const bertStep = { type: 'BertProcessing', cls, sep };
  const offsets = { trim_offsets: true, add_prefix_space: false };

  async function expectPairs(tokenizer: string, name: string, text: string, more = {}) {
    const given = { tokenizer: named('tokenizer.json', tokenizer), ...more };
    const samples = await readSamples(reranker, named(name, text), given);
    const expected = await judge('token_ids.encode_pairs', { tokenizer, pairs, length: LENGTH });
    expect([0, 1, 2].map((input) => valuesOf(samples, input))).toEqual(expected);
  }

  test.each([
    ['text and text_pair', 'a.jsonl', records('text', 'text_pair')],
    ['query and passage', 'a.jsonl', records('query', 'passage')],
    ['a list of records', 'a.json', `[${records('premise', 'hypothesis').replaceAll('\n', ',')}]`],
    ['a list of lists', 'a.json', JSON.stringify(pairs)],
    ['lines of lists', 'a.jsonl', lines(...pairs.map((pair) => JSON.stringify(pair)))],
    ['headed columns', 'a.csv', lines('passage,query', ...pairs.map((pair) => pair.toReversed()))],
    ['two columns', 'a.tsv', lines(...pairs.map((pair) => pair.join('\t')))],
  ])('as %s', (_, name, text) => expectPairs(withStep(bertStep), name, text));

  test('in other fields are named by an option, and otherwise mentioned', async () => {
    const text = records('text', 'reply');
    await expectPairs(withStep(bertStep), 'a.jsonl', text, { columns: ['text', 'reply'] });
    const { warnings } = await describeData(reranker, named('a.jsonl', text), options);
    expect(warnings).toEqual([
      { code: 'text-left-out', message: expect.stringMatching(/'reply'/) },
    ]);
  });

  test.each(
    Object.entries({
      RoBERTa: { type: 'RobertaProcessing', cls, sep, ...offsets },
      'a sequence of steps': {
        type: 'Sequence',
        processors: [{ type: 'ByteLevel', use_regex: true, ...offsets }, bertStep],
      },
      'no special tokens': null,
    }),
  )('are joined as the tokenizer says: %s', (_, step) =>
    expectPairs(withStep(step), 'a.jsonl', records('query', 'passage')),
  );

  test('are refused with a tokenizer that has no template for them', async () => {
    const training = { text: prose(4000), options: { vocab_size: 100 } };
    const tokenizer = named('a.model', await judge('token_ids.train_sentencepiece', training));
    const job = readSamples(reranker, named('a.jsonl', records('query', 'passage')), { tokenizer });
    await expectRefusal(job, 'bad-data', /pairs of texts.*tokenizer.json/);
  });
});
