// The generated decoders are what the other tests take them for, by the official runtimes.
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { decoder, languageContainer, tokenWindows } from '../../support/language-models.ts';

const windows = tokenWindows(2, 32);

test('the decoder is sure of its next token, and every form of it computes the same', async () => {
  const reference = await decoder();
  const forms = [decoder({ spelledOutNorms: true }), languageContainer({ separateEmbedder: true })];
  for (const quantized of await Promise.all(forms)) {
    const { kl, confidence } = await judge('language.compare', { reference, quantized, windows });
    expect(kl).toBeLessThan(1e-8);
    expect(confidence).toBeGreaterThan(0.3);
    expect(confidence).toBeLessThan(0.8);
  }
  const quantized = await decoder({ tied: false });
  expect((await judge('language.compare', { reference, quantized, windows })).kl).toBeGreaterThan(
    1,
  );
});

test('LiteRT-LM runs its container, with the embedder inside or apart', async () => {
  const texts = [];
  for (const separateEmbedder of [false, true]) {
    const file = await languageContainer({ separateEmbedder });
    texts.push(await judge('language.run', { file, prompt: 'bada kilo mesa', count: 8 }));
  }
  expect(texts[0].length).toBeGreaterThan(3);
  expect(texts[1]).toBe(texts[0]);
});
