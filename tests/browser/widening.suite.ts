import { inspect } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { fileOf } from './files.js';
import { cancellingModel, cancellingSamples, denseSamples } from './models.js';
import { outlierModel, SAMPLES, wideInputModel } from './models.js';
import { INT8, PATIENCE, textOf, visit } from './visit.js';

async function quantized(model: Promise<Uint8Array>) {
  const user = await visit();
  await user.open(SAMPLES, fileOf('net.tflite', await model), fileOf('x.npy', denseSamples(1)));
  await user.quantize(INT8);
  return user;
}

describe('keeping a layer wider', () => {
  test('goes by the effect on the outputs, and says so when a step gains them nothing', async () => {
    const user = await quantized(outlierModel());
    const before = await user.snr();
    await textOf(user.card('Worst layers').getByRole('listitem').first()).toContain('decoy');
    await user.button('Keep wider: decoy').press('Enter');
    await textOf(user.card('Messages')).toContain('Keeping decoy wider does not help');
    expect(await user.field('Model on show').locator('option').count()).toBe(2);
    expect(await user.focused()).toBe('Keep wider: decoy');

    await user.makeResult(() => user.button('Widen what costs the outputs most').press('Enter'));
    await textOf(user.card('Summary')).toContain('Kept wider: hurt.');
    expect(await user.snr()).toBeGreaterThan(before + 10);
    const heading = await user.card('Summary').getByRole('heading').innerText();
    await expect.poll(user.focused, PATIENCE).toBe(heading);
    expect(await user.page.getByRole('main').evaluate(({ scrollTop }) => scrollTop)).toBe(0);
  });

  test('refuses a step that gains in its trials and loses on the held-out samples', async () => {
    const user = await visit();
    const model = fileOf('net.tflite', await cancellingModel());
    await user.open(SAMPLES, model, fileOf('x.npy', cancellingSamples()));
    await user.quantize(/^Smaller file only/);
    const before = await user.download();
    await user.button('Keep wider: left').click();
    await textOf(user.card('Messages')).toContain('Its gain did not hold on the held-out samples');
    expect(await user.field('Model on show').locator('option').count()).toBe(2);

    // The recipe is as it was, too.
    await user.quantize();
    expect((await user.download()).equals(before)).toBe(true);
  });

  test('widens the producer too, and keeps rules and ranges that were set since the run', async () => {
    const user = await quantized(wideInputModel());
    const before = await user.snr();
    await user.tab('Recipe');
    await user.button('Add a rule').click();
    await user.page.keyboard.type('added since');
    await user.selectRow('input_1');
    await user.field('Lowest').fill('-2.55');
    await user.field('Highest').fill('2.55');
    await user.button('Set range').click();
    await user.page.getByText('With ranges set by hand').waitFor();

    await user.tab('Results');
    await user.makeResult(() => user.button('Keep wider: narrow').click());
    await textOf(user.card('Summary')).toContain('Kept wider: wide, narrow.');
    expect(await user.snr()).toBeGreaterThan(before + 10);
    expect((await user.downloadJson('Recipe'))[1].regex).toBe('added since');
    const [input] = (await inspect(await user.download())).inputs;
    expect(input.scale).toBeCloseTo(0.02, 5);
  });
});
