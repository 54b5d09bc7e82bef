import { generate } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { timed, timeLeft } from '../../web/src/lib/time-left.js';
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
    await user.button('Quantize').click();
    await user.button('Cancel').dispatchEvent('click');
    await user.idle();
    expect(await user.card('Summary').count()).toBe(0);
    await user.page.evaluate(() => {
      const seen: unknown[] = ((window as any).seen = []);
      const note = () => seen.push(document.querySelector('.job')?.textContent);
      const changes = { subtree: true, childList: true, characterData: true };
      new MutationObserver(note).observe(document.body, changes);
    });
    await user.quantize();
    expect(await user.page.evaluate('seen.join()')).toMatch(/Fitting the layers · \d+ of \d+/);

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

  test('as a .tflite file asks for its tokenizer, and goes to disk nearly lossless', async () => {
    const model = await decoder();
    const user = await visit();
    await user.savePickedFiles();
    await user.drop(fileOf('text.txt', prose(3000)));
    await user.page.getByText('Got text.txt').waitFor();
    await user.drop(fileOf('chat.tflite', model));
    const setup = user.page.getByRole('complementary', { name: 'Setup' });
    await textOf(setup).toContain('comes with no tokenizer');
    await user.drop(fileOf('tokenizer.json', tokenizerJson()));
    await user.page.getByText('64 windows of up to 64 tokens').waitFor();
    await user.page.getByText('More options').click();
    await user.page.getByRole('switch', { name: 'Write straight to disk' }).check();
    await user.quantize();

    const quantized = await user.savedFile();
    const windows = tokenWindows(2, 64);
    const { kl } = await judge('language.compare', { reference: model, quantized, windows });
    expect(kl).toBeLessThan(0.05);
    await user.button('Continue').click();
    await user.page.getByRole('group', { name: 'Result', exact: true }).waitFor();
    await user.button('Use Four bits').waitFor();
    await user.tab('Recipe');
    await textOf(user.page.getByRole('main')).toContain('--tokenizer tokenizer.json');
  });
});

test('the time left follows the pace of the stage, and starts anew with the next', () => {
  const first = timed({ stage: 'fit', done: 2, total: 32 }, undefined, 5000);
  expect(timed({ stage: 'fit', done: 3, total: 32 }, first, 5100).endMs).toBeUndefined();
  const later = timed({ stage: 'fit', done: 12, total: 32 }, first, 65_000);
  expect(timeLeft(later.endMs! - 65_000)).toBe('about 2 min left');
  expect(timed({ stage: 'validate', done: 13, total: 32 }, later, 70_000).endMs).toBeUndefined();
});
