import {
  buildModel,
  calibrate,
  describeModel,
  quantize,
  type Recipe,
  type Report,
  validate,
} from 'bitpress';
import { describe, expect, test } from 'vitest';

import { judge } from '../../support/judge.mjs';
import {
  decoder,
  type DecoderOptions,
  languageContainer,
  prose,
  tokenizerJson,
  tokenWindows,
} from '../../support/language-models.js';

interface Comparison {
  kl: number;
  agreement: number;
  perplexity: { reference: number; quantized: number };
}

const FOUR_BITS = 'dynamic_wi4b32_afp32';
const GPTQ: Recipe = [
  {
    regex: '.*',
    operation: '*',
    algorithm_key: 'GPTQ',
    op_config: {
      weight_tensor_config: {
        num_bits: 4,
        symmetric: true,
        granularity: 'BLOCKWISE_32',
        dtype: 'INT',
      },
      compute_precision: 'INTEGER',
    },
  },
];
const calibration = tokenWindows(64, 64);
const unseen = tokenWindows(8, 64, { seed: 2 });
const onLiteRt = (reference: Uint8Array, quantized: Uint8Array) =>
  judge('language.compare', { reference, quantized, windows: unseen }) as Promise<Comparison>;
const continuation = (file: Uint8Array) =>
  judge('language.run', { file, prompt: prose(12), count: 4 }) as Promise<string>;
const weightForms = ({ layers }: Report) =>
  new Set(layers.flatMap(({ weights }) => (weights ? `${weights.type} ${weights.blockSize}` : [])));

describe.each<[string, DecoderOptions]>([
  ['a tied table', {}],
  [
    'its own head, spelled-out norms and a width of 96',
    { tied: false, spelledOutNorms: true, width: 96 },
  ],
  ['an embedder', { separateEmbedder: true }],
])('a container with %s', async (_, design) => {
  const original = await languageContainer(design);
  const options = { recipe: FOUR_BITS, calibration, allowDegraded: true };

  test('the verdict gives the figures that LiteRT does, and `best` lowers them', async () => {
    const rounded = await quantize(original, { ...options, validation: unseen });
    const expected = await onLiteRt(original, rounded.model);
    const [found] = rounded.report.verdict.outputs;
    expect(found).toMatchObject({ kind: 'tokens', name: 'logits' });
    expect(found!.softmaxKl! / expected.kl).toBeCloseTo(1, 1);
    expect(found!.agreement).toBeCloseTo(expected.agreement, 1);
    expect(found!.perplexity!.reference / expected.perplexity.reference).toBeCloseTo(1, 3);
    expect(found!.perplexity!.quantized / expected.perplexity.quantized).toBeCloseTo(1, 1);
    expect(
      (await validate(original, rounded.model, unseen)).verdict.outputs[0]!.softmaxKl,
    ).toBeCloseTo(found!.softmaxKl!, 6);

    const { model, report } = await quantize(original, { ...options, effort: 'best' });
    expect(report.verdict).toMatchObject({ basis: 'held-out', samples: 16 });
    expect(report.search!.methods).toContain('rounding');
    expect((await onLiteRt(original, model)).kl).toBeLessThan(0.7 * expected.kl);
    expect(report.sections!.flatMap((section) => section.report.slowOps)).toEqual([]);
  });

  // With int8 weights, little hides a transform that changes the function.
  test.each(['rotation', 'awq'] as const)(
    '%s keeps the function, in prefill too',
    async (method) => {
      const without = (['rotation', 'awq', 'rounding', 'clipping'] as const).filter(
        (one) => one !== method,
      );
      const recipe = { tf_lite_prefill_decode: 'dynamic_wi8_afp32' };
      const { model, report } = await quantize(original, {
        recipe,
        calibration,
        effort: 'best',
        without,
      });
      expect(report.search!.methods).toEqual([method]);
      expect((await onLiteRt(original, model)).kl).toBeLessThan(0.005);
      expect(await continuation(model)).toBe(await continuation(original));
    },
  );
});

describe('a bare decoder', async () => {
  const original = await decoder({ width: 128, hidden: 256 });

  test('`maxBytes` spends more bytes on a lower KL, in forms that stay on XNNPACK', async () => {
    const options = {
      recipe: FOUR_BITS,
      calibration,
      effort: 'best',
      allowDegraded: true,
    } as const;
    const plain = await quantize(original, options);
    const maxBytes = Math.round(1.4 * plain.model.length);
    const mixed = await quantize(original, { ...options, maxBytes });
    expect(mixed.model.length).toBeLessThanOrEqual(maxBytes);
    expect(weightForms(mixed.report)).toContain('int8 undefined');
    expect(weightForms(mixed.report)).toContain('int4 32');
    expect(mixed.report.slowOps).toEqual([]);
    const [before, after] = [
      await onLiteRt(original, plain.model),
      await onLiteRt(original, mixed.model),
    ];
    expect(after.kl).toBeLessThan(0.5 * before.kl);
    await expect(quantize(original, { calibration, maxBytes: 1000 })).rejects.toMatchObject({
      kind: 'goal-not-met',
    });
  });

  test('the bytes do not depend on the number of threads', async () => {
    const options = { calibration, maxBytes: original.length / 4, allowDegraded: true };
    const [one, three] = await Promise.all(
      [1, 3].map((jobs) => quantize(original, { ...options, jobs })),
    );
    expect(Buffer.compare(one!.model, three!.model)).toBe(0);
  });

  test.each([
    ['text', { calibration }, 'pass'],
    ['no samples', {}, 'unproven'],
  ])(
    'with %s, `auto` is nearly lossless and tells how to get 4 bits',
    async (_, options, status) => {
      const { model, report } = await quantize(original, options);
      expect(report.verdict.status).toBe(status);
      expect(report.verdict.summary).toMatch(/next-token KL .*perplexity from .*the same answer/);
      expect(report.advice!.options).toEqual({ recipe: FOUR_BITS, effort: 'best' });
      expect(model.length).toBeLessThan(original.length / 3);
      expect((await onLiteRt(original, model)).kl).toBeLessThan(0.03);
    },
  );

  test('`auto` calls no window held out that it tuned on', async () => {
    const { report } = await quantize(original, {
      calibration: tokenWindows(12, 64),
      effort: 'best',
    });
    expect(report.verdict.basis).toBe('calibration');
    expect(report.auto!.summary).toMatch(/tuned on the text/);
    expect(report.auto!.summary).not.toMatch(/held-out/);
  });

  test('a size goal without text to fit on is met on text of its own', async () => {
    const maxBytes = original.length / 4;
    const options = { recipe: FOUR_BITS, validation: unseen, maxBytes, maxSamples: 8 };
    const { model, report } = await quantize(original, options);
    expect(model.length).toBeLessThanOrEqual(maxBytes);
    expect(report.warnings.map(({ code }) => code)).toContain('own-text');
  });

  test('a result whose KL is too high is refused, with the flag that helps', async () => {
    await expect(quantize(original, { recipe: 'dynamic_wi2c_afp32', calibration })).rejects.toThrow(
      /next-token KL [\d.]+ \(over 0\.2\).*--effort best/,
    );
  });

  test('a weight recipe warns neither of products without weights nor of float caches', async () => {
    const options = { calibration, allowDegraded: true };
    const [fitted, rounded] = [
      await quantize(original, { ...options, recipe: GPTQ }),
      await quantize(original, { ...options, recipe: FOUR_BITS }),
    ];
    for (const { report } of [fitted, rounded])
      expect(JSON.stringify(report.warnings)).not.toMatch(/BATCH_MATMUL|align/);
    expect((await onLiteRt(original, fitted.model)).kl).toBeLessThan(
      0.9 * (await onLiteRt(original, rounded.model)).kl,
    );
  });

  test.each([
    ['an unknown input', 'mask', 'rope_table', /input 'rope_table' of signature 'decode'/],
    ['no logits', 'logits', 'hidden', /no output 'logits'/],
  ])('%s is refused by name', async (_, name, renamed, message) => {
    const description = await describeModel(original);
    for (const { inputs, outputs } of description.signatures!) {
      for (const port of [...inputs, ...outputs]) if (port.name === name) port.name = renamed;
    }
    const text = { name: 'text.txt', contents: new TextEncoder().encode(prose(200)) };
    const tokenizer = new TextEncoder().encode(tokenizerJson());
    await expect(
      quantize(await buildModel(description), { calibration: text, tokenizer }),
    ).rejects.toThrow(message);
  });
});

test('a layer too wide for a Gram matrix is refused by GPTQ, and does not stop `best`', async () => {
  const original = await decoder({ layers: 1, hidden: 16_384 + 32 });
  const options = { calibration: tokenWindows(4, 16), allowDegraded: true };
  await expect(quantize(original, { ...options, recipe: GPTQ })).rejects.toThrow(
    /the limit is 16384 by 16384/,
  );
  const { report } = await quantize(original, {
    ...options,
    recipe: FOUR_BITS,
    effort: 'best',
  });
  expect(report.search!.trials.at(-1)!.methods).toEqual(['clipping', 'rounding', 'refit']);
});

test('calibrating a container on text reaches every tensor of both signatures', async () => {
  const container = await languageContainer({ separateEmbedder: true });
  const text = { name: 'text.txt', contents: new TextEncoder().encode(prose(300)) };
  const { warnings, statistics } = await calibrate(container, text);
  expect(warnings).toEqual([]);
  const recipe = { tf_lite_prefill_decode: 'static_wi8_ai8' };
  const { report } = await quantize(container, {
    recipe,
    statistics,
    validation: text,
    allowDegraded: true,
  });
  expect(
    report.sections![0]!.report.layers.filter(({ cause }) => cause === 'not-calibrated'),
  ).toEqual([]);
  expect(report.precisions.int8).toBeGreaterThan(20);
  expect(report.warnings.map(({ code }) => code)).not.toContain('signatures-not-aligned');
});
