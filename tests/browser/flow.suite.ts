import { readFileSync, statSync } from 'node:fs';
import { heldOutIndices, inspect, toNpy } from 'bitpress';
import { describe, expect, onTestFinished, test } from 'vitest';
import { launchFirefox, serveSite } from '../support/site.mjs';
import {
  EXAMPLE_MODEL,
  EXAMPLE_ZIP,
  exampleInputs,
  examplePictures,
  expectToAgreeWithExample,
  fileOf,
  folderOf,
  unlabelledPictures,
} from './files.js';
import { slowModel } from './models.js';
import { INT8, PASSED, PATIENCE, textOf, visit } from './visit.js';

/** Runs in the page, which is told that it has three cores. */
function countPoolThreads() {
  const counts = { mostAtOnce: 0, failed: 0 };
  const running = new Set<Worker>();
  Object.defineProperty(navigator, 'hardwareConcurrency', { value: 3 });
  Object.assign(window, { poolThreads: counts });
  window.Worker = class extends Worker {
    constructor(...[url, options]: ConstructorParameters<typeof Worker>) {
      super(url, options);
      if (!String(url).includes('pool-thread')) return;
      counts.mostAtOnce = Math.max(counts.mostAtOnce, running.add(this).size);
      this.addEventListener('error', () => counts.failed++);
    }

    override terminate() {
      running.delete(this);
      super.terminate();
    }
  };
}

describe('quantizing in the page', () => {
  test('a dropped model and .npy give a download that agrees with the float model in LiteRT', async () => {
    const inputs = await exampleInputs();
    const data = Float32Array.from(inputs.flatMap((input) => [...input.data]));
    const samples = fileOf(
      'samples.npy',
      toNpy({ type: 'float32', shape: [inputs.length, 32, 32, 3], data }),
    );
    const user = await visit();
    await user.drop(EXAMPLE_MODEL, samples);
    await user.page.getByText('150 samples').waitFor();
    await user.quantize(INT8);

    await textOf(user.card('Summary')).toContain(PASSED);
    await textOf(user.card('How to call it')).toMatch(
      /stored = clamp\(round\(real \/ 0\.0039\d+\) - 128/,
    );
    const model = await user.download();
    expect(model.length).toBeLessThan(statSync(EXAMPLE_MODEL).size / 3);
    expect((await inspect(model)).precision).toBe('quantized');
    await expectToAgreeWithExample(model);

    expect((await user.downloadJson('Report')).bytes).toBe(model.length);
    expect((await user.downloadJson('Statistics')).metadata.num_samples_calibrated).toBe(
      150 - heldOutIndices(150).length,
    );
    expect((await user.downloadJson('Recipe'))[0].algorithm_key).toBe('min_max_uniform_quantize');
  });

  test('a dropped folder of images is labelled by its subfolders and previewed', async () => {
    const named = Object.entries(examplePictures).map(([name, png]) => [`pictures/${name}`, png]);
    const path = folderOf({ ...Object.fromEntries(named), 'pictures/.DS_Store': 'x' });
    const user = await visit();
    await user.drop(path('pictures'));
    await user.page.getByText('Now add the .tflite model').waitFor();
    await user.drop(EXAMPLE_MODEL);
    await user.page.getByText('150 samples, labelled').waitFor();

    await user.tab('Data');
    await textOf(user.card('Samples')).toContain('0 circle, 1 cross');
    const preview = user.card('What the model will see');
    await user.choose('Pixel range', '0 to 1');
    await textOf(preview).toMatch(/values from [\d.e-]+ to 1\./);
    await user.choose('Pixel range', '0 to 255');
    await textOf(preview).toContain('to 255.');
    await user.choose('Pixel range', 'Find it from the labels');
    // This model is nearly as good on pixels of 0 to 255, so the labels cannot tell.
    await user.button('Quantize').click();
    await textOf(user.page.getByRole('alert')).toMatch(/with “Pixel range”: [^]*150 with 0\.\.1/);
    await user.choose('Pixel range', '0 to 1');
    await user.quantize();
    expect(parseFloat(await user.stat('Accuracy'))).toBeGreaterThan(95);
  });

  test('without samples it says that the check was synthetic, and claims no accuracy', async () => {
    const user = await visit();
    await user.drop(EXAMPLE_MODEL);
    await user.quantize();
    await textOf(user.title).toBe('Not proven');
    await textOf(user.card('Measurements')).toContain('synthetic');
    await expectToAgreeWithExample(await user.download());

    await user.pick(INT8);
    await user.page.getByText('This recipe needs samples.').waitFor();
    expect(await user.button('Quantize').isDisabled()).toBe(true);
    await user.button('Use random').click();
    await user.page.getByText('random data seldom suit').first().waitFor();
    await user.quantize();
    await textOf(user.card('Summary')).not.toContain(PASSED);
  });

  test('saved statistics take the place of samples and give the same file', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize(INT8);
    const calibrated = await user.download();
    const statistics = fileOf('saved.json', await user.download('Statistics'));

    await user.page.reload();
    await user.drop(EXAMPLE_MODEL, statistics);
    await user.page.getByText('Statistics, in place of calibrating').waitFor();
    await user.quantize(INT8);
    expect((await user.download()).equals(calibrated)).toBe(true);
  });

  test("the example's samples never calibrate another model, and each model keeps its own", async () => {
    const user = await visit();
    await user.openExample();
    await user.drop(fileOf('mine.tflite', readFileSync(EXAMPLE_MODEL)));
    await user.button('Remove mine.tflite').waitFor();
    await user.button('Use random').waitFor();
    await user.choose('Model on show', 'shapes.tflite');
    await user.button('Remove shapes.zip').waitFor();
  });

  test('a result can be streamed to a file', async () => {
    const user = await visit();
    await user.savePickedFiles();
    await user.openExample();
    await user.page.getByText('More options').click();
    await user.page.getByRole('switch', { name: 'Write straight to disk' }).check();
    await user.quantize();
    await textOf(user.card('Summary')).toContain('Saved as shapes_auto.tflite');
    await expectToAgreeWithExample(await user.savedFile());
  });

  test.each([true, false])(
    'the main flow works in Firefox, with service workers %s',
    async (hasThem) => {
      const downloads = folderOf({});
      const [firefox, site] = [await launchFirefox(downloads(), hasThem), await serveSite()];
      onTestFinished(() => firefox.close().finally(site.stop));
      const page = await firefox.newPage();
      page.setDefaultTimeout(PATIENCE.timeout);
      await page.evaluateOnNewDocument(countPoolThreads);
      await page.goto(site.url);
      const shown = (text: string) =>
        page.waitForFunction((words) => document.body.innerText.includes(words), {}, text);
      const press = (text: string) => page.locator(`button::-p-text(${text})`).click();
      if (hasThem) {
        // The page reloads itself once, which may end a look at it.
        await expect.poll(() => page.evaluate('crossOriginIsolated'), PATIENCE).toBe(true);
        await shown('It now works offline too');
        site.stop();
      }
      expect(await page.evaluate('crossOriginIsolated')).toBe(hasThem);

      await (await page.waitForSelector('input[type=file]'))!.uploadFile(
        EXAMPLE_MODEL,
        EXAMPLE_ZIP,
      );
      await shown('150 samples');
      await page.waitForSelector('canvas[aria-label^="Graph of 11 nodes"]');
      await page.select('[aria-label="Pixel range in training"]', '1');
      await page.waitForSelector('.setup-action .button:not([aria-disabled])');
      await press('Quantize');
      await shown(PASSED);
      await press('Download model');
      // Firefox makes an empty file first, and puts the whole one in its place.
      const file = downloads('shapes_auto.tflite');
      await expect.poll(() => statSync(file).size, PATIENCE).toBeGreaterThan(0);
      await expectToAgreeWithExample(readFileSync(file));

      // A job starts no threads in its first moments, so it takes a slower model to see them.
      await (await page.waitForSelector('[aria-label="Open files"] + input'))!.uploadFile(
        fileOf('slow.tflite', await slowModel(2)),
        ...Object.entries(unlabelledPictures(2)).map(([name, png]) => fileOf(name, png)),
      );
      await shown('2 samples');
      await page.select('[aria-label="Pixel range in training"]', '1');
      await page.waitForSelector('.setup-action .button:not([aria-disabled])');
      await press('Quantize');
      await page.waitForSelector('[aria-label="Summary"]');
      // The page's other jobs, such as previews, may run meanwhile with pools of their own.
      const mostAtOnce = hasThem ? expect.toSatisfy((count: number) => count >= 3) : 0;
      expect(await page.evaluate('poolThreads')).toEqual({ mostAtOnce, failed: 0 });
    },
  );
});
