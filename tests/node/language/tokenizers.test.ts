// Our token ids against those of Python's tokenizers and sentencepiece.
import { readSamples } from 'bitpress';
import { expect, test } from 'vitest';
import { expectRefusal, named, passThrough } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import { prose, tokenizerJson, wordPieceJson } from '../../support/language-models.ts';

const model = await passThrough({
  input_ids: { type: 'int32', shape: [1, 1], shapeSignature: [1, -1] },
});

const TEXTS = [
  ...Array.from({ length: 12 }, (_, seed) => prose(25, seed)),
  'Bada, KILO!  two  spaces\tand a tab',
  "it's 3.14159 or 1,000,000",
  'naïve café, ﬁne Ａ and e\u0301',
  'a ½ cup, x² + ٣٤ = Ⅻ',
  '日本語 🙂 привет',
  'bada<turn>kilo <s> mesa\nnext line',
];

const idsOf = async (tokenizer: string | Uint8Array) => {
  const records = named('text.jsonl', TEXTS.map((text) => JSON.stringify({ text })).join('\n'));
  const samples = await readSamples(model, records, { tokenizer: named('tokenizer', tokenizer) });
  return samples.map(({ inputs }) => [...inputs[0].data]);
};

const sentencePiece = (options: object): Promise<Uint8Array> =>
  judge('token_ids.train_sentencepiece', { text: prose(4000), options });

/** As Gemma's and Llama's are. */
const VERBATIM = {
  vocab_size: 500,
  byte_fallback: true,
  normalization_rule_name: 'identity',
  remove_extra_whitespaces: false,
  user_defined_symbols: ['<turn>', '\n'],
};

/** The tokenizer, with this step before its own pre-tokenizer. */
function splitting(tokenizer: string, step: object) {
  const json = JSON.parse(tokenizer);
  const pretokenizers = [step, json.pre_tokenizer];
  return JSON.stringify({ ...json, pre_tokenizer: { type: 'Sequence', pretokenizers } });
}

/** As SmolLM2's does, it has a token for a space and the first byte of "½", which must not be used. */
function splittingDigits(individual_digits: boolean) {
  const json = JSON.parse(tokenizerJson({ vocabulary: 900 }));
  json.model.vocab['ĠÂ'] = Math.max(...Object.values<number>(json.model.vocab)) + 1;
  json.model.merges.push(typeof json.model.merges[0] === 'string' ? 'Ġ Â' : ['Ġ', 'Â']);
  return splitting(JSON.stringify(json), { type: 'Digits', individual_digits });
}

test.each([
  ['BPE that splits off each digit', async () => splittingDigits(true)],
  ['BPE that splits off numbers', async () => splittingDigits(false)],
  [
    'WordPiece that splits at word boundaries',
    async () => splitting(wordPieceJson(), { type: 'Whitespace' }),
  ],
  ['byte-level BPE', async () => tokenizerJson({ vocabulary: 900 })],
  ['WordPiece', async () => wordPieceJson()],
  ['SentencePiece BPE', () => sentencePiece({ ...VERBATIM, model_type: 'bpe' })],
  [
    'SentencePiece BPE that adds no space',
    () => sentencePiece({ ...VERBATIM, model_type: 'bpe', add_dummy_prefix: false }),
  ],
  ['SentencePiece Unigram with bytes', () => sentencePiece(VERBATIM)],
  ['SentencePiece Unigram with NFKC', () => sentencePiece({ vocab_size: 200 })],
])('%s', async (_, make) => {
  const tokenizer = await make();
  const expected = await judge('token_ids.encode', { tokenizer, texts: TEXTS, special: true });
  expect(await idsOf(tokenizer)).toEqual(expected);
});

test('what is no tokenizer is refused', async () => {
  const whole = await sentencePiece({ vocab_size: 100 });
  const files = ['', '[PAD]\n[UNK]\n', '{ "model_max_length": 512 }', whole.subarray(0, 900)];
  for (const file of files) {
    await expectRefusal(idsOf(file), 'bad-data', /'tokenizer' is neither a tokenizer.json/);
  }
  await expectRefusal(
    idsOf('[PAD]\n[UNK]\n'),
    'bad-data',
    /list of tokens.*Give the model's tokenizer.json/,
  );
  const words = await sentencePiece({ vocab_size: 100, model_type: 'word' });
  await expectRefusal(idsOf(words), 'unsupported', /whole words.*Give its tokenizer.json/);
});
