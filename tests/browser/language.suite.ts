import { generate } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { judge } from '../support/judge.mjs';
import {
  decoder,
  languageContainer,
  prose,
  tokenizerJson,
  tokenWindows,
} from '../support/language-models.js';
import { fileOf } from './files.js';
import { textOf, visit } from './visit.js';

const PROMPT = 'bada kilo mesa';

describe('a language model', () => {
  test('goes from a container and a text to 4 bits, which LiteRT-LM runs', async () => {
    const container = await languageContainer();
    const user = await visit();
    await user.drop(fileOf('chat.litertlm', container), fileOf('text.txt', prose(3000)));
    await user.page.getByText('64 windows of up to 64 tokens').waitFor();
    await user.pick(/^Four bits/);
    expect(await user.page.getByRole('switch', { name: 'Best quality' }).isChecked()).toBe(true);
    await user.allowDegradedAhead();
    await user.quantize();

    const file = new Uint8Array(await user.download());
    expect(file.length).toBeLessThan(container.length / 2);
    expect(await judge('language.run', { file, prompt: PROMPT, count: 8 })).not.toBe('');
    const [figures] = (await user.downloadJson('Report')).verdict.outputs;
    expect(Number(await user.stat('Next-token KL')) / figures.softmaxKl).toBeCloseTo(1, 1);
    expect(Number(await user.stat('Perplexity')) / figures.perplexity.quantized).toBeCloseTo(1, 1);
    expect(parseFloat(await user.stat('Same next token'))).toBeCloseTo(100 * figures.agreement, 0);

    await user.field('Prompt').fill(PROMPT);
    await user.field('Prompt').press('Enter');
    for (const [name, model] of Object.entries({ Original: container, Result: file })) {
      const shown = user.page.getByRole('group', { name, exact: true }).locator('p');
      const start = (await generate(model, PROMPT, { maxTokens: 3 })).replace(/\ufffd+$/, '');
      expect(await shown.textContent()).toContain(PROMPT + start);
    }
  });

  test('as a .tflite file asks for its tokenizer, and is nearly lossless by default', async () => {
    const model = await decoder();
    const user = await visit();
    await user.drop(fileOf('text.txt', prose(3000)));
    await user.page.getByText('Got text.txt').waitFor();
    await user.drop(fileOf('chat.tflite', model));
    const setup = user.page.getByRole('complementary', { name: 'Setup' });
    await textOf(setup).toContain('comes with no tokenizer');
    await user.drop(fileOf('tokenizer.json', tokenizerJson()));
    await user.page.getByText('64 windows of up to 64 tokens').waitFor();
    await user.quantize();

    const quantized = new Uint8Array(await user.download());
    const windows = tokenWindows(2, 64);
    const { kl } = await judge('language.compare', { reference: model, quantized, windows });
    expect(kl).toBeLessThan(0.05);
    await user.tab('Recipe');
    await textOf(user.page.getByRole('main')).toContain('--tokenizer tokenizer.json');
  });
});
