// A decoder that has no text writes its own, and every result on text is tried on a long window.
import { quantize } from 'bitpress';
import { expect, test } from 'vitest';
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
} from '../../support/language-models.js';

const FOUR_BITS = { recipe: 'dynamic_wi4b32_afp32', allowDegraded: true };
const BEST = { ...FOUR_BITS, effort: 'best', maxSamples: 64 } as const;

const divergence = async (reference: Uint8Array, quantized: Uint8Array) => {
  const windows = tokenWindows(8, 64, { seed: 2 });
  return ((await judge('language.compare', { reference, quantized, windows })) as { kl: number })
    .kl;
};

test('without text, `best` fits a decoder to its own, with the same bytes on any threads', async () => {
  const original = await languageContainer();
  const { model, report } = await quantize(original, { ...BEST, jobs: 1 });
  expect(report.warnings.map(({ code }) => code)).toContain('own-text');
  expect(report.verdict.basis).toBe('held-out');
  const rounded = await quantize(original, FOUR_BITS);
  expect(await divergence(original, model)).toBeLessThan(
    0.8 * (await divergence(original, rounded.model)),
  );
  expect(Buffer.compare((await quantize(original, { ...BEST, jobs: 3 })).model, model)).toBe(0);
});

test('its text starts from the chat template, in either form', async () => {
  const parts = {
    model: await decoder(),
    tokenizer: tokenizerJson({ vocabulary: TINY_DECODER.vocabulary }),
    startId: START_ID,
  };
  const opening = prose(3).replace(/\s+/g, ' ');
  const templates = [
    `prompt_templates { user { prefix: "${opening}" suffix: "." } }`,
    `jinja_prompt_template: "{% for m in messages %}${opening}{{ m.content }}.{% endfor %}"`,
    'jinja_prompt_template: "{{ raise_exception(\'needs tools\') }}"',
    '',
  ];
  const figures = [];
  for (const template of templates) {
    const { report } = await quantize(await packContainer({ ...parts, template }), BEST);
    figures.push(report.verdict.outputs[0].softmaxKl);
  }
  expect(figures[1]).toBe(figures[0]);
  expect(figures[2]).toBe(figures[3]);
  expect(figures[0]).not.toBe(figures[3]);
});

test('a bare decoder needs no tokenizer to write for itself', async () => {
  const { report } = await quantize(await decoder(), BEST);
  expect(report.search!.methods).toContain('rounding');
});

test('a result is judged on one window as long as the context allows, up to 1,024 tokens', async () => {
  const summaryFor = async (context: number) => {
    const options = { recipe: 'dynamic_wi8_afp32', calibration: tokenWindows(16, 64) };
    return (await quantize(await decoder({ context }), options)).report.verdict.summary;
  };
  expect(await summaryFor(64)).not.toContain('one window');
  expect(await summaryFor(300)).toMatch(/On one window of 300 tokens, .* KL 0\.0/);
  expect(await summaryFor(2048)).toContain('On one window of 1024 tokens');
});
