import { readFileSync } from 'node:fs';
import { quantize, validate } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { denseFiles, fileOf } from './files.js';
import { denseModel, denseSamples, SAMPLES } from './models.js';
import { INT8, PASSED, textOf, visit } from './visit.js';

describe('every figure belongs to its run', () => {
  test('a compression is measured on its own held-out samples, whatever goes on show meanwhile', async () => {
    const [model, samples] = await denseFiles(1);
    const user = await visit();
    await user.open(
      30,
      fileOf('other.tflite', await denseModel(2)),
      fileOf('loud.npy', denseSamples(2, 30, 50)),
    );
    await user.open(SAMPLES, model, samples);
    await user.quantize(INT8);
    const snr = await user.snr();

    await user.tab('Deploy');
    await user.choose('Inputs', 'uint8');
    await user.makeResult(() => user.button('Change types').click());
    expect(await user.snr()).toBe(snr);

    await user.tab('Deploy');
    await user.choose('Index width', '3 bits, 8 values');
    // In one task, so that the job cannot end before the other model is on show.
    await user.button('Compress').evaluate((button: HTMLElement) => {
      button.click();
      const list = document.querySelector<HTMLSelectElement>('[aria-label="Model on show"]')!;
      list.selectedIndex = 0;
      list.dispatchEvent(new Event('change'));
    });
    await user.button('Show it').click();
    await user.allowDegraded();
    const fresh = await validate(model, await user.download(), samples, { holdout: 'auto' });
    expect(await user.snr()).toBeCloseTo(fresh.worstSnrDb, 1);
    await textOf(user.card('Measurements')).toContain(`on ${fresh.samples} held-out samples`);
    expect((await user.downloadJson('Report')).verdict).toMatchObject({
      basis: 'held-out',
      samples: fresh.samples,
    });
    await user.button('Compress to 4 bits').waitFor();
  });

  test('a comparison takes the samples that came with the quantized model, and can be run again', async () => {
    const [model, samples] = await denseFiles(1);
    const theirs = (await quantize(model, { recipe: 'dynamic_wi8_afp32' })).model;
    const user = await visit();
    await user.drop(model);
    await user.button('Remove net1.tflite').waitFor();
    await user.open(SAMPLES, fileOf('theirs.tflite', theirs), samples);
    await user.tab('Results');
    await user.makeResult(() => user.button('Compare with net1.tflite').click());
    expect(await user.snr()).toBeCloseTo((await validate(model, theirs, samples)).worstSnrDb, 1);
    await user.button('Remove x1.npy').waitFor();

    await user.choose('Model on show', 'theirs.tflite');
    await user.open(40, fileOf('more.npy', denseSamples(3, 40)));
    await user.makeResult(() => user.button('Compare with net1.tflite').click());
    await textOf(user.card('Measurements')).toContain('on 40 samples');
  });

  test('a result that was made without samples is measured once there are some', async () => {
    const [model, samples] = await denseFiles(1);
    const user = await visit();
    await user.drop(model);
    await user.quantize();
    const title = user.card('Summary').getByRole('heading');
    await textOf(title).toBe('Not proven');
    await user.drop(samples);
    await textOf(title).toBe(PASSED);
    expect(await user.snr()).toBeCloseTo(
      (await validate(model, await user.download(), samples)).worstSnrDb,
      1,
    );
  });

  test('a goal is in plain view, names its file, and yields to a preset and to another model', async () => {
    const [model, samples] = await denseFiles(1);
    const user = await visit();
    await user.open(SAMPLES, model, samples);
    await user.page.getByText('More options').click();
    await user.field('Least SNR, dB').pressSequentially('250');
    await user.page.getByText('The least SNR must be -200 to 200.').waitFor();
    expect(await user.button('Quantize').isDisabled()).toBe(true);

    await user.field('Least SNR, dB').fill('40');
    await user.page.getByText('More options').click();
    const goal = user.button('Remove Mixed, for 40 dB');
    await goal.waitFor();
    await user.quantize();
    expect(await user.downloadName()).toBe('net1_mixed_for_40dB.tflite');

    await user.drop(fileOf('next.tflite', readFileSync(model)), samples);
    await user.button('Remove next.tflite').waitFor();
    expect(await goal.count()).toBe(0);
    await user.choose('Model on show', 'net1.tflite');
    await goal.waitFor();
    await user.quantize(/^Nearly lossless/);
    expect(await user.downloadName()).toBe('net1_float16.tflite');
    expect((await user.downloadJson('Report')).search).toBeUndefined();
  });
});
