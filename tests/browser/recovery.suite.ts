import { readFileSync } from 'node:fs';
import { toNpy } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { EXAMPLE_MODEL, EXAMPLE_ZIP, expectToAgreeWithExample, fileOf } from './files.js';
import { hungryModel, slowModel } from './models.js';
import { INT8, PATIENCE, textOf, visit, type Visit } from './visit.js';

async function expectToStillWork(user: Visit) {
  await user.drop(EXAMPLE_MODEL, EXAMPLE_ZIP);
  await user.button('Remove shapes.tflite').waitFor();
  await user.page.getByText('150 samples').waitFor();
  await user.choose('Pixel range in training', '0 to 1');
  await user.quantize();
  await expectToAgreeWithExample(await user.download());
}

describe('the page stays usable', () => {
  test('after a calibration is cancelled', async () => {
    const user = await visit();
    await user.drop(fileOf('slow.tflite', await slowModel()), EXAMPLE_ZIP);
    await user.choose('Pixel range in training', '0 to 1');
    await user.pick(INT8);
    await user.button('Quantize').click();
    const bar = user.page.getByRole('progressbar', { name: 'Measuring ranges on the samples' });
    await expect.poll(() => bar.getAttribute('aria-valuenow'), PATIENCE).not.toBeNull();
    await user.button('Cancel').click();
    await bar.waitFor({ state: 'detached' });

    expect(await user.page.getByRole('alert').count()).toBe(0);
    await user.tab('Results');
    await user.page.getByText('No result yet').waitFor();
    await expectToStillWork(user);
  });

  test('after a model is closed in the middle of a run, which stops it', async () => {
    const user = await visit();
    await user.drop(fileOf('slow.tflite', await slowModel()), EXAMPLE_ZIP);
    await user.choose('Pixel range in training', '0 to 1');
    await user.button('Quantize').click();
    await user.page.getByRole('progressbar').waitFor();
    await user.button('Remove slow.tflite').click();
    await user.idle();
    await user.button('Try an example').waitFor();
    expect(await user.page.getByRole('alert').count()).toBe(0);
  });

  test('after bad models and bad samples, each of which gets one message', async () => {
    const user = await visit();
    const alert = user.page.getByRole('alert');
    await user.drop(fileOf('page.tflite', '<!DOCTYPE html><html><body>Not found</body></html>'));
    await textOf(alert).toMatch(/Cannot open page\.tflite[^]*(HTML|web page)/);
    await user.drop(fileOf('cut.tflite', readFileSync(EXAMPLE_MODEL).subarray(0, 5000)));
    await textOf(alert).toContain('Cannot open cut.tflite');

    const array = (shape: number[], data: Float32Array) => toNpy({ type: 'float32', shape, data });
    await user.drop(EXAMPLE_MODEL, fileOf('small.npy', array([2, 5, 5, 3], new Float32Array(150))));
    await textOf(alert).toMatch(/5, 5, 3[^]*32, 32, 3/);
    expect(await user.button('Quantize').isDisabled()).toBe(true);

    const withNan = new Float32Array(9 * 3072).with(7 * 3072, NaN);
    await user.drop(fileOf('nan.npy', array([9, 32, 32, 3], withNan)));
    await textOf(alert).toMatch(/sample 7[^]*“Skip invalid samples”/i);
    await textOf(alert).not.toContain('--');
    expect(await user.button('Quantize').isDisabled()).toBe(true);
    await user.button('Remove shapes.tflite').click();
    await expectToStillWork(user);
  });

  test('after running out of memory', async () => {
    const user = await visit();
    await user.drop(fileOf('hungry.tflite', await hungryModel()), EXAMPLE_ZIP);
    await user.choose('Pixel range in training', '0 to 1');
    await user.pick(INT8);
    await user.button('Quantize').click();
    await textOf(user.page.getByRole('alert')).toMatch(/was not quantized[^]*memory/);
    await expectToStillWork(user);
  });
});
