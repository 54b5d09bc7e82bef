import { describe, expect, test } from 'vitest';
import { fileOf } from './files.js';
import { denseSamples, outlierModel, SAMPLES } from './models.js';
import { expectSound } from './soundness.js';
import { INT8, PHONE, textOf, visit } from './visit.js';

describe('accessibility', () => {
  test.each([
    ['light', 'wide', {}],
    ['dark', 'phone', { viewport: PHONE }],
  ] as const)(
    'axe-core finds no serious violation in any view: %s, %s',
    async (colorScheme, _, size) => {
      const user = await visit({ colorScheme, ...size });
      await expectSound(user, 'the first screen');
      await user.openExample();
      await expectSound(user, 'the setup');
      await user.quantize();
      for (const tab of ['Results', 'Data', 'Recipe', 'Deploy', 'Tables']) {
        await user.tab(tab);
        await expectSound(user, tab);
      }
      await user.tab('Data');
      await user.button('Compare the ranges').click();
      await user.button('Use 0 to 1').waitFor();
      await expectSound(user, 'the answers under each pixel range');
      await user.selectRow('stem/conv1/weights');
      await user.details.getByRole('img', { name: 'Histogram' }).waitFor();
      await expectSound(user, 'a tensor');
      await user.tab('Graph');
      await user.page.getByRole('application').press('ArrowDown');
      await expectSound(user, 'an op');

      await user.open(
        SAMPLES,
        fileOf('hurt.tflite', await outlierModel()),
        fileOf('x.npy', denseSamples(1)),
      );
      for (const preset of [INT8, /^More exact/]) {
        if ('viewport' in size) await user.tab('Setup');
        await user.quantize(preset);
      }
      await textOf(user.page.getByRole('main')).toMatch(
        /^Refused[^]*Slower than[^]*Runs side by side/,
      );
      await expectSound(user, 'a refused and slow result beside another');
    },
  );

  test('the whole job can be done by keyboard', async () => {
    const user = await visit();
    const { keyboard } = user.page;
    async function tabTo(name: RegExp) {
      for (let presses = 0; presses < 60; presses++) {
        await keyboard.press('Tab');
        if (name.test((await user.focused()) ?? '')) return;
      }
      throw new Error(`Tab never reaches ${name}`);
    }
    await tabTo(/^Try an example$/);
    await keyboard.press('Enter');
    await user.page.getByText('150 samples').waitFor();
    await tabTo(/^Graph of/);
    for (const key of ['ArrowDown', 'ArrowDown']) await keyboard.press(key);
    await textOf(user.details).toContain('stem/conv1');
    await keyboard.press('Escape');
    await user.details.waitFor({ state: 'detached' });

    await tabTo(/^Quantize$/);
    await user.makeResult(() => keyboard.press('Enter'));
    await tabTo(/^Download model$/);
    const [download] = await Promise.all([
      user.page.waitForEvent('download'),
      keyboard.press('Enter'),
    ]);
    expect(download.suggestedFilename()).toBe('shapes_auto.tflite');
  });

  test('the chosen theme is kept, settings of version 1 open, and those of another are passed over', async () => {
    const { page, button } = await visit({ colorScheme: 'light' });
    const brightness = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    await button('Switch to the dark theme').click();
    await page.reload();
    await button('Switch to the light theme').waitFor();
    expect(await brightness()).toBeLessThan(50);
    async function reloadWith(settings: string) {
      await page.evaluate((text) => localStorage.setItem('bitpress.settings', text), settings);
      await page.reload();
    }
    await reloadWith('{"version":2,"theme":"dark"}');
    await button('Switch to the dark theme').waitFor();
    expect(await brightness()).toBeGreaterThan(200);
    // All that the first release stored.
    await reloadWith('{"version":1,"theme":"dark"}');
    await button('Switch to the light theme').waitFor();
    expect(await brightness()).toBeLessThan(50);
  });
});
