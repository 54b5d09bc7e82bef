import { readFileSync } from 'node:fs';
import { calibrate } from 'bitpress';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { denseFiles, EXAMPLE_MODEL, examplePictures, fileOf } from './files.js';
import { denseModel, denseSamples, pictureModel, SAMPLES } from './models.js';
import { INT8, PHONE, textOf, visit } from './visit.js';

describe('finding things', () => {
  test('the search finds float16 weights and shapes, steps on a phone, and the focus is never lost', async () => {
    const user = await visit({ viewport: PHONE });
    await user.page
      .locator('input[type=file]')
      .setInputFiles(fileOf('half.tflite', await pictureModel()));
    await user.tab('Graph');
    const title = user.details.getByRole('heading').first();
    const search = user.field('Find an op or tensor');
    for (const [query, found] of [
      ['conv_1/Kernel', 'conv_1/Kernel'],
      ['48x3x3x3', 'conv_0/Kernel'],
      ['conv_2d 48x3x3x3', 'layer_0'],
      ['CONV_2D', 'layer_1'],
    ]) {
      await search.fill(query);
      await user.button('Next match').click();
      await textOf(title).toBe(found);
    }
    await user.button('Next match').click();
    await textOf(title).toBe('layer_0');

    for (const name of ['conv_0/Kernel', 'layer_0']) {
      await user.details.getByTitle(name, { exact: true }).press('Enter');
      await textOf(title).toBe(name);
      expect(await user.focused()).toBe(name);
    }
    await textOf(user.details).toContain('CONV_2D');
    await user.button('Close details').press('Enter');
    await expect.poll(user.focused).toMatch(/^Graph of/);
  });

  test('files of one name and their results are told apart, and statistics go to their own model only', async () => {
    const user = await visit();
    await user.open(SAMPLES, ...(await denseFiles(1, 'model')));
    await user.quantize(INT8);
    const long = 'torch.nn.modules.container.Sequential_layers/'.repeat(12);
    await user.open(
      50,
      fileOf('model.tflite', await denseModel(2, long)),
      fileOf('y.npy', denseSamples(2, 50)),
    );
    await user.quantize(INT8);
    expect(await user.field('Model on show').locator('option').allInnerTexts()).toEqual([
      'model.tflite',
      '1 · int8 · model.tflite',
      'model_2.tflite',
      '2 · int8 · model_2.tflite',
    ]);

    expect(await user.page.getByRole('main').innerText()).not.toContain(long);
    await user.card('Worst layers').getByTitle(`${long}second`, { exact: true }).click();
    await textOf(user.details.getByRole('heading').first()).toMatch(/^.{0,70}second.{0,5}$/);
    await user.details.getByText('Full name').click();
    await textOf(user.details.getByRole('group', { name: 'Full name', exact: true }).last()).toBe(
      `${long}second`,
    );

    const { statistics } = await calibrate(await denseModel(1), denseSamples(1));
    await user.drop(fileOf('foreign.json', JSON.stringify(statistics)));
    await textOf(user.page.getByRole('alert')).toContain('They are of another model');
    expect(await user.page.getByText('in place of calibrating').count()).toBe(0);
  });

  test('a ZIP that holds the model and its images works as the folder does', async () => {
    const zip = zipSync({ 'net.tflite': readFileSync(EXAMPLE_MODEL), images: examplePictures });
    const user = await visit();
    await user.drop(fileOf('all.zip', zip));
    await user.page.getByText('150 samples, labelled').waitFor();
    await user.button('Remove net.tflite').waitFor();
  });

  test('an old browser is told which ones work', async () => {
    const { page, button } = await visit();
    await page.addInitScript(() => delete (Object as any).groupBy);
    await page.reload();
    await textOf(page.getByRole('alert')).toMatch(/too old[^]*Chrome or Edge 123/);
    expect(await button('Try an example').count()).toBe(0);
  });
});
