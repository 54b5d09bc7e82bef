import { checkTarget, inspect, quantize, run, validate } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { bundleOf } from '../support/mediapipe.js';
import { shownCommand } from './command.js';
import { EXAMPLE_MODEL, fileOf, folderOf, unlabelledPictures } from './files.js';
import { maskModel, pictureModel } from './models.js';
import { PATIENCE, textOf, visit } from './visit.js';

const RANGE = 'Pixel range in training';

describe('the setup', () => {
  test('asks where the model will run and for limits, and keeps the presets out of the way', async () => {
    const user = await visit();
    await user.openExample();
    expect(await user.page.getByRole('radio', { name: /^Small and fast/ }).count()).toBe(0);
    await user.pick('NPU');
    await user.quantize();
    expect((await checkTarget(await user.download(), { integerOnly: true })).problems).toEqual([]);

    await user.pick('Phone or browser');
    await textOf(user.card('Summary')).toMatch(/^Out of date\s+You changed where it will run/);
    await user.field('Largest size, kB').fill('40');
    await user.field('Accuracy to lose, %').fill('5');
    await user.quantize();
    expect((await user.download()).length).toBeLessThanOrEqual(40_000);
    await user.tab('Recipe');
    await textOf(user.page.getByRole('group', { name: 'Command' })).toContain(
      '--max-accuracy-drop 5',
    );
  });

  test("shows the original's answers under each pixel range", async () => {
    const pictures = folderOf(unlabelledPictures(20))();
    const user = await visit();
    await user.open(20, EXAMPLE_MODEL, pictures);
    await user.button('Not sure? Compare the ranges').click();
    const rows = user.field('Answers under each range').locator('tbody tr');
    await rows.nth(3).waitFor();
    for (const [column, range] of (['0..1', '-1..1', '0..255', 'imagenet'] as const).entries()) {
      const outputs = await run(EXAMPLE_MODEL, pictures, { image: { range }, maxSamples: 4 });
      const answers = outputs.map(([{ data }]) => [...(data as Float32Array)]);
      expect(await rows.locator(`td:nth-child(${column + 2}) strong`).allInnerTexts()).toEqual(
        answers.map((scores) => `Class ${scores.indexOf(Math.max(...scores))}`),
      );
    }
    await user.button('Use 0 to 1').click();
    await textOf(user.field(RANGE).locator(':checked')).toBe('0 to 1');
  });

  test('keeps the field of a deviation that it refuses', async () => {
    const user = await visit();
    await user.openExample();
    await user.choose(RANGE, 'Mean and std');
    const deviation = user.field('Std. deviation');
    await deviation.fill('0');
    await deviation.blur();
    await textOf(user.page.getByRole('alert')).toContain('must not be 0');
    await deviation.fill('255');
    await deviation.blur();
    await user.page.getByText('150 samples').waitFor();
  });

  test('takes samples for each model of a bundle, and offers nothing that a bundle refuses', async () => {
    const inFolder = (folder: string, from: number) =>
      Object.entries(unlabelledPictures(3, from)).map(([name, png]) => [`${folder}/${name}`, png]);
    const files = {
      'both.task': await bundleOf({
        'a.tflite': await pictureModel(),
        'b.tflite': await maskModel(),
      }),
      ...Object.fromEntries([...inFolder('wide', 0), ...inFolder('close', 3)]),
    };
    const path = folderOf(files);
    const user = await visit();
    await user.drop(path('both.task'), path('wide'));
    await textOf(user.page.getByRole('alert')).toMatch(/Choose which model they are for\.$/);
    await user.field('Samples for a.tflite').getByRole('button', { name: 'Use wide' }).click();
    await user
      .field('Samples for b.tflite')
      .locator('[webkitdirectory]')
      .setInputFiles(path('close'));
    await user.button('Remove close').waitFor();
    await user.choose(RANGE, '0 to 1');

    await user.page.getByText('More options').click();
    expect(await user.field('Input type').locator('option').allInnerTexts()).toEqual([
      'As the recipe',
      'float32',
      'uint8',
    ]);
    expect(await user.setup.innerText()).not.toMatch(/Largest size|NPU|Microcontroller/);
    await user.tab('Recipe');
    const command = await shownCommand(user, files);
    await user.quantize();
    const { sections } = await user.downloadJson('Report');
    expect(sections.map(({ report }: any) => report.verdict.samples)).toEqual([3, 3]);
    expect(command('both_auto.task').equals(await user.download())).toBe(true);
  });

  test('has one control for the pictures of a comparison, and measures again when it changes', async () => {
    const [model, pictures] = [await pictureModel(), folderOf(unlabelledPictures(20))()];
    const { model: theirs } = await quantize(model, {
      recipe: 'static_wi8_ai8',
      calibration: pictures,
      image: { range: '0..1' },
      allowDegraded: true,
    });
    expect((await inspect(theirs)).inputs[0].type).toBe('int8');
    const user = await visit();
    await user.drop(fileOf('float.tflite', model));
    await user.button('Remove float.tflite').waitFor();
    await user.open(20, fileOf('theirs.tflite', theirs), pictures);
    await user.tab('Results');
    await user.makeResult(() => user.button('Compare with float.tflite').click());
    await textOf(user.field('Next step')).toContain('Choose the pixel range first.');
    for (const [label, range] of [
      ['-1 to 1', '-1..1'],
      ['0 to 1', '0..1'],
    ] as const) {
      await user.choose(RANGE, label);
      const { worstSnrDb } = await validate(model, theirs, pictures, { image: { range } });
      await expect.poll(user.snr, PATIENCE).toBeCloseTo(worstSnrDb, 0);
    }
  });
});
