import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { denseFiles, EXAMPLE_MODEL, fileOf, folderOf, unlabelledPictures } from './files.js';
import { SAMPLES } from './models.js';
import { INT8, textOf, visit } from './visit.js';

describe('no work is lost', () => {
  test('in the rule editor', async () => {
    const user = await visit();
    await user.drop(EXAMPLE_MODEL);
    await user.pick(INT8);
    await user.tab('Recipe');
    await user.button('Add a rule').click();
    await user.page.keyboard.type('mine');
    const regexes = () =>
      expect.poll(() =>
        user.page
          .getByLabel('Names that match')
          .evaluateAll((fields: HTMLInputElement[]) => fields.map(({ value }) => value)),
      );
    await user.button('Move up').last().press('Enter');
    await regexes().toEqual(['mine', '.*']);
    for (const key of ['Tab', 'Tab', 'Enter']) await user.page.keyboard.press(key);
    await regexes().toEqual(['.*']);
    expect(await user.focused()).toBe('Move up');
    await user.button('Undo').click();
    await regexes().toEqual(['mine', '.*']);

    await user.pick('JSON');
    await user.field('Recipe as JSON').fill('[{"regex": "half typed');
    await user.tab('Graph');
    await user.tab('Recipe');
    expect(await user.field('Recipe as JSON').inputValue()).toBe('[{"regex": "half typed');
  });

  test('among the samples', async () => {
    const [first, second] = [unlabelledPictures(6), unlabelledPictures(4, 6)].map((pictures) =>
      Object.keys(pictures).map(folderOf(pictures)),
    );
    const user = await visit();
    await user.open(6, EXAMPLE_MODEL, ...first);
    await user.tab('Data');
    await user.pickFiles('Add files', ...second, first[5]);
    const tenSamples = user.page.getByText('10 samples', { exact: true });
    await tenSamples.waitFor();

    await user.drop(fileOf('notes.txt', 'Remember to retrain.\n'));
    await textOf(user.card('Messages')).toContain('Skipped notes.txt');
    await user.drop(fileOf('table.csv', '1,2,3\n'));
    await textOf(user.page.getByRole('alert')).toContain('Kept 10 files');
    await user.drop(fileOf('labels.txt', 'circle\ncross\nring\nsquare\nstar\ntriangle\n'));
    await user.page.getByText('The names of 6 classes').waitFor();
    await tenSamples.waitFor();

    await user.open(4, ...second);
    await user.button('Undo').click();
    await tenSamples.waitFor();
  });

  test('by reloading', async () => {
    const [model, samples] = await denseFiles(1);
    const user = await visit();
    await user.open(SAMPLES, model, samples);
    await user.quantize(INT8);
    await user.idle();
    const asked = user.page.waitForEvent('dialog');
    await user.page.evaluate(() => void setTimeout(() => location.reload()));
    expect((await asked).type()).toBe('beforeunload');
    await (await asked).dismiss();
    expect((await user.download()).length).toBeLessThan(readFileSync(model).length);
  });
});
