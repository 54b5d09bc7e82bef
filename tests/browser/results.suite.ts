import { quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { speedOf, steadyTiming } from '../../web/src/lib/timing.js';
import { fileOf, folderOf, unlabelledPictures } from './files.js';
import { BOX, boxModel, denseSamples, maskModel, regressionModel, SAMPLES } from './models.js';
import { expectSound } from './soundness.js';
import { INT8, PASSED, textOf, visit } from './visit.js';

describe('results', () => {
  test('the first card has no jargon and one next step, and the next explains its terms', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize();
    const summary = await user.card('Summary').innerText();
    expect(summary).toMatch(/^Does the same job[^]*Size[^]*Speed[^]*Accuracy/);
    expect(summary).toContain((await user.downloadJson('Report')).verdict.headline);
    expect(summary).not.toMatch(/SNR|KL|dB|held.out|static|dynamic|calibrat/i);
    await textOf(user.field('Terms')).toMatch(/^SNR is /m);
    const lists = user.card('Where they differ').locator('ol');
    await lists.first().waitFor();
    expect(await lists.count()).toBe(6);
    expect(await lists.first().getByRole('listitem').count()).toBe(3);
    await user.field('Next step').getByRole('button').click();
    await user.card('Call it from your app').waitFor();
  });

  test('a result is out of date once its samples are prepared otherwise, and until they no longer are', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize(INT8);
    await user.choose('Pixel range in training', '-1 to 1');
    await textOf(user.title).toBe('Out of date');
    expect(await user.button('Download model').count()).toBe(0);
    await user.choose('Pixel range in training', '0 to 1');
    await textOf(user.title).toBe(PASSED);

    await user.tab('Data');
    await user.field('Use at most').fill('120');
    await user.page.getByText('120 samples, labelled').waitFor();
    await user.tab('Results');
    await textOf(user.title).toBe('Out of date');
    await user.makeResult(() => user.button('Quantize again').click());
    await textOf(user.title).not.toBe('Out of date');
    await user.button('1 · int8').click();
    await user.button('Show the newer result').waitFor();
    await user.open(20, folderOf(unlabelledPictures(20))());
    await textOf(user.card('Summary')).toContain('You changed the samples');
  });

  test('a result of nearly the old size is not praised', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize(/^Four bits/);
    await textOf(user.title).toBe('Hardly smaller');
    await user.makeResult(() => user.button('Use Automatic').click());
    await textOf(user.title).toBe(PASSED);
  });

  test.each([false, true])('masks lie on their picture, also as indices: %s', async (asIndices) => {
    const user = await visit();
    await user.open(
      20,
      fileOf('mask.tflite', await maskModel(asIndices)),
      folderOf(unlabelledPictures(20))(),
    );
    await user.choose('Pixel range in training', '0 to 1');
    await user.quantize(INT8);
    const figure = user.card('Where they differ').getByRole('figure').first();
    const mask = await figure.getByRole('img', { name: /^Original's output/ }).boundingBox();
    expect(await figure.getByRole('img', { name: 'The input' }).boundingBox()).toEqual(mask);
  });

  test.each([1, 16])("both models' boxes lie on the picture, with a side of %i", async (unit) => {
    const user = await visit();
    await user.open(
      20,
      fileOf('boxes.tflite', await boxModel(unit)),
      folderOf(unlabelledPictures(20))(),
    );
    await user.choose('Pixel range in training', '0 to 1');
    const worse = await quantize(await boxModel(unit, false), { recipe: 'weight_only_wi8_afp32' });
    await user.drop(fileOf('worse.tflite', worse.model));
    await user.button('Remove worse.tflite').waitFor();
    await user.tab('Results');
    await user.makeResult(() => user.button('Compare with boxes.tflite').click());
    const figures = user.card('Where they differ').getByRole('figure');
    const [original, result] = [figures.nth(0), figures.nth(1)];
    await textOf(original).toMatch(
      /^Class 1 0.90\s+lost: Class 0 0.70\s+Original: 2 boxes, 1 lost$/,
    );
    await textOf(result).toMatch(/^Class 1 0.90\s+Result: 1 box$/);
    await expectSound(user, 'boxes');
    const picture = (await result.getByRole('img').boundingBox())!;
    const box = (await result.getByRole('listitem').boundingBox())!;
    expect({
      left: (box.x - picture.x) / picture.width,
      top: (box.y - picture.y) / picture.height,
      right: (box.x + box.width - picture.x) / picture.width,
      bottom: (box.y + box.height - picture.y) / picture.height,
    }).toEqual(
      Object.fromEntries(Object.entries(BOX).map(([edge, at]) => [edge, expect.closeTo(at, 2)])),
    );
  });

  test('a regression gets a scatter of the result against the original', async () => {
    const user = await visit();
    await user.open(
      SAMPLES,
      fileOf('net.tflite', await regressionModel()),
      fileOf('x.npy', denseSamples(1)),
    );
    await user.quantize(INT8);
    const card = user.card('Where they differ');
    await textOf(card).toContain(`for ${SAMPLES} samples`);
    await card.locator('.u-over').hover();
    await textOf(card.locator('figcaption')).toContain(' became ');
    const [original, result] = (await card.locator('figcaption').innerText()).split(' became ');
    expect(Math.abs(Number(original) - Number(result))).toBeLessThan(2);
  });

  test('a speed is given only where both halves of the timing agree within a tenth', () => {
    const rounds = (...originals: number[]) =>
      originals.map((originalMs) => ({ originalMs, ms: 1 }));
    expect(steadyTiming(rounds(2))).toBeUndefined();
    // The runtime's code was optimized midway.
    expect(steadyTiming(rounds(4.7, 4.6, 2, 2))).toBeUndefined();
    expect(
      steadyTiming([
        { originalMs: 2.16, ms: 1 },
        { originalMs: 2, ms: 1.08 },
      ]),
    ).toBeUndefined();
    expect(speedOf(steadyTiming(rounds(4.7, 2.1, 2, 9))!)).toBe('2.0× faster');
    expect(speedOf(steadyTiming(rounds(1.05, 1.06))!)).toBe('As fast');
  });
});
