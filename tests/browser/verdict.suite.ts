import { checkRuntime, inspect, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { Graph } from '../support/models.js';
import { comparison, wideSamples } from '../support/runtime-faults.js';
import {
  EXAMPLE_MODEL,
  denseFiles,
  examplePictures,
  fileOf,
  folderOf,
  unlabelledPictures,
} from './files.js';
import { denseSamples, maskModel, outlierModel, pictureModel, SAMPLES } from './models.js';
import { INT8, PASSED, textOf, visit } from './visit.js';

test('samples on which the original gives only zeros earn no praise', async () => {
  const graph = new Graph(1);
  const lowered = graph.op('ADD', [graph.input([1, 2]), graph.constant([2], [-10, -10])], [1, 2]);
  graph.output(graph.op('RELU', [lowered], [1, 2]));
  const samples = toNpy(randomArray([12, 2], seededRandom(1)));

  const user = await visit();
  await user.drop(fileOf('silent.tflite', await graph.build()), fileOf('x.npy', samples));
  await user.page.getByText('12 samples').waitFor();
  await user.quantize(INT8);
  await textOf(user.card('Summary').getByRole('heading')).toBe('Not proven');
});

test('Automatic is preselected, says what it chose and what its verdict rests on, and exports a recipe', async () => {
  const classes = ['Round', 'Plus', 'Box', 'Peak', 'Fifth', 'Sixth'];
  const { shape } = (await inspect(EXAMPLE_MODEL)).outputs[0];
  const user = await visit();
  await user.openExample();
  const first = user.field('Preset').locator('input').first();
  expect(await first.isChecked()).toBe(true);
  await user.drop(fileOf('labels.txt', classes.slice(0, shape[1]).join('\n')));
  await user.quantize();

  const { auto, verdict } = await user.downloadJson('Report');
  const summary = (await user.card('Summary').or(user.card('Measurements')).allInnerTexts()).join();
  for (const words of [PASSED, auto.summary, `on ${verdict.samples} held-out samples`])
    expect(summary).toContain(words);
  const model = await user.download();
  expect((await inspect(model)).inputs[0].type).toBe('float32');

  const worst = user.card('Where they differ').getByRole('listitem').first();
  await textOf(worst).toMatch(
    new RegExp(`Original\\s+(${classes.join('|')})[^]*Result\\s+(${classes.join('|')})`),
  );
  const names = Object.keys(examplePictures).sort(
    new Intl.Collator('en', { numeric: true }).compare,
  );
  expect(await worst.getByRole('img').getAttribute('aria-label')).toContain(
    names[verdict.worstSamples[0]],
  );

  await user.drop(fileOf('chosen.json', await user.download('Recipe')));
  await user.page.getByText('Using the recipe chosen.json').waitFor();
  await user.quantize();
  expect((await user.download()).equals(model)).toBe(true);
});

test('a refused result shows its report and one next step, and leaves the page only if allowed', async () => {
  const user = await visit();
  await user.open(
    SAMPLES,
    fileOf('hurt.tflite', await outlierModel()),
    fileOf('x.npy', denseSamples(1)),
  );
  await user.quantize(INT8);
  await textOf(user.card('Summary').getByRole('heading')).toBe('Refused');
  const worst = user.card('Where they differ').getByRole('listitem').first();
  await worst.waitFor();
  const [original, result] = await worst.locator('strong').allInnerTexts();
  expect(result).not.toBe(original);
  expect(await user.card('Summary').innerText()).not.toContain('--');
  expect(await user.button('Download model').count()).toBe(0);
  await user.tab('Deploy');
  expect(await user.button('Generate C source').isDisabled()).toBe(true);

  await user.tab('Results');
  await user.allowDegraded();
  expect((await user.download()).length).toBe((await user.downloadJson('Report')).bytes);

  const step = user.field('Next step').getByRole('button');
  const label = await step.innerText();
  await user.makeResult(() => step.click());
  await textOf(user.card('Summary').getByRole('heading')).toBe(PASSED);
  await user.button('1 · int8').click();
  await textOf(user.card('Summary').getByRole('heading')).toBe('Refused');
  expect(await step.allInnerTexts()).not.toContain(label);
});

test('it asks for the pixel range, and sets the pictures that a model makes side by side', async () => {
  const user = await visit();
  await user.open(
    20,
    fileOf('filter.tflite', await pictureModel()),
    folderOf(unlabelledPictures(20))(),
  );
  await user.page.getByText('Choose the pixel range first.').waitFor();
  expect(await user.button('Quantize').isDisabled()).toBe(true);
  await user.choose('Pixel range in training', '-1 to 1');
  await user.quantize(INT8);
  const worst = user.card('Where they differ').getByRole('listitem').first();
  await worst.getByRole('img', { name: /^Original's output/ }).waitFor();
  await worst.getByRole('img', { name: /^Result's output/ }).waitFor();

  await user.choose('Pixel range in training', '0 to 1');
  await user.quantize();
  await textOf(user.card('Runs side by side')).toMatch(
    /different samples[^]*Set 1[^]*pixels -1\.\.1[^]*Set 2[^]*pixels 0\.\.1/,
  );
});

test('masks stand side by side, and a later check on LiteRT uses the pixel range of its run', async () => {
  const [model, pictures] = [await maskModel(), folderOf(unlabelledPictures(20))()];
  const user = await visit();
  await user.open(20, fileOf('mask.tflite', model), pictures);
  await user.choose('Pixel range in training', '0 to 1');
  await user.quantize(INT8);
  const mask = user.card('Where they differ').getByRole('img', { name: /^Result's output/ });
  const colors = await mask.first().evaluate((canvas: HTMLCanvasElement) => {
    const { data } = canvas.getContext('2d')!.getImageData(0, 0, 16, 16);
    return new Set(new Uint32Array(data.buffer)).size;
  });
  expect(colors).toBeGreaterThan(1);
  expect(colors).toBeLessThanOrEqual(24);

  await user.choose('Pixel range in training', '0 to 255');
  await user.allowDegradedAhead();
  await user.tab('Deploy');
  await user.choose('Inputs', 'float32');
  await user.makeResult(() => user.button('Change types').click());
  const image = { range: '0..1' } as const;
  const { snrDb } = await checkRuntime(model, await user.download(), { data: pictures, image });
  const [, shown] = /in this browser: ([\d.]+) dB/.exec(
    await user.card('Measurements').innerText(),
  )!;
  expect(Number(shown)).toBeCloseTo(snrDb!, 0);
});

test('a model that only LiteRT runs wrongly is refused', async () => {
  const user = await visit();
  await user.drop(fileOf('float.tflite', await comparison()));
  await user.button('Remove float.tflite').waitFor();
  await user.open(
    32,
    fileOf('int8.tflite', await comparison(1.6)),
    fileOf('x.npy', toNpy(wideSamples)),
  );
  await user.tab('Results');
  await user.makeResult(() => user.button('Compare with float.tflite').click());
  await textOf(user.card('Summary')).toMatch(/^Refused\s+Does not run correctly on LiteRT/);
  expect(await user.button('Download model').count()).toBe(0);
});

test('for a GPU it offers no weight-only recipe, and names the ops that fall off it', async () => {
  const user = await visit();
  await user.open(SAMPLES, ...(await denseFiles(1)));
  await user.quantize(/^Smaller file only/);
  await user.pick('GPU');
  await textOf(user.field('Preset')).not.toContain('Smaller file only');
  await user.tab('Deploy');
  await textOf(user.card('Will it run?')).toMatch(/GPU[^]*DEQUANTIZE/);
});

test('it names the ops that a result takes off the fast path', async () => {
  const user = await visit();
  await user.open(SAMPLES, ...(await denseFiles(1)));
  await user.quantize(/^More exact/);
  await textOf(user.card('Slower than it could be')).toMatch(
    /FULLY_CONNECTED[^]*first\s+second\s+third/,
  );
  await user.button('Use Automatic').waitFor();
});
