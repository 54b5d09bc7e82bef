import { readFileSync } from 'node:fs';
import { inspect } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { dynamic, rule } from '../support/rules.js';
import { shownCommand } from './command.js';
import { EXAMPLE_MODEL, EXAMPLE_ZIP, expectToAgreeWithExample, fileOf, folderOf } from './files.js';
import {
  denseModel,
  denseSamples,
  gridSamples,
  SAMPLES,
  smoothSamples,
  twoSignatureModel,
  unevenModel,
} from './models.js';
import { INT4, INT8, textOf, visit } from './visit.js';

const EXAMPLE_FILES = {
  'shapes.tflite': readFileSync(EXAMPLE_MODEL),
  'shapes.zip': readFileSync(EXAMPLE_ZIP),
};

async function tensorsOf(model: Uint8Array) {
  const { tensors, operators } = (await inspect(model)).subgraphs[0];
  return {
    tensors,
    outputTypes: operators.map(({ op, outputs }) => `${op} ${tensors[outputs[0]].type}`),
  };
}

const CHART = 'Accuracy against size and speed';

describe('recipes', () => {
  test('the editor shows what a rule matches, and the command it shows makes the same file', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick(INT8);
    await user.tab('Recipe');
    await user.button('Add a rule').click();
    const rule = user.page.getByRole('group', { name: 'Rule 2' });
    const regex = rule.getByLabel('Names that match');
    await regex.fill('block/(');
    await rule.getByRole('alert').waitFor();
    expect(await user.button('Quantize').isDisabled()).toBe(true);
    await regex.fill('block/conv');
    await textOf(rule).toContain('Matches 2 ops, decides 2');
    await textOf(user.card('Ops that rule 2 matches')).toMatch(/block\/conv1;[^]*block\/conv2;/);

    await user.page.getByText('More options').click();
    await user.choose('Input type', 'uint8');
    await user.tab('Data');
    await user.choose('Fit', 'Crop the middle');
    await user.tab('Recipe');
    const recipe = await user.download('Export');
    const run = await shownCommand(user, { 'recipe.json': recipe, ...EXAMPLE_FILES });
    await user.quantize();
    const model = await user.download();
    expect(
      (await tensorsOf(model)).outputTypes.filter((op) => op === 'CONV_2D float32'),
    ).toHaveLength(2);

    expect(await user.downloadName()).toBe('shapes_custom_uint8_in.tflite');
    expect(run('shapes_custom_uint8_in.tflite').equals(model)).toBe(true);
  });

  test('the command that it shows, with the model in a folder, makes the same file: by default, and by a search', async () => {
    const files = { 'my work/net.tflite': await denseModel(1), 'my work/x.npy': denseSamples(1) };
    const user = await visit();
    await user.open(SAMPLES, folderOf(files)('my work'));
    async function expectSameFile() {
      await user.tab('Recipe');
      const run = await shownCommand(user, files);
      await user.quantize();
      expect(run(await user.downloadName()).equals(await user.download())).toBe(true);
    }
    await expectSameFile();
    await user.pick(INT8);
    await user.page.getByRole('switch', { name: 'Best quality' }).check();
    await user.tab('Data');
    await user.choose('Held out to validate', '50%');
    await expectSameFile();
  });

  test('GPTQ gains on rounding, and gives the bytes of the command', async () => {
    const fitted = rule(dynamic(4), { operation: 'FULLY_CONNECTED', algorithm: 'GPTQ' });
    const files = {
      'net.tflite': await denseModel(1),
      'x.npy': smoothSamples(),
      'gptq.json': Buffer.from(JSON.stringify([fitted])),
    };
    const path = folderOf(files);
    const user = await visit();
    const rounding = fileOf('rounding.json', JSON.stringify([rule(dynamic(4))]));
    await user.open(SAMPLES, path('net.tflite'), path('x.npy'), rounding);
    await user.allowDegradedAhead();
    await user.quantize();
    const rounded = await user.snr();

    await user.drop(path('gptq.json'));
    await user.page.getByText('Using the recipe gptq.json').waitFor();
    await user.tab('Recipe');
    const run = await shownCommand(user, {
      ...files,
      'recipe.json': await user.download('Export'),
    });
    await user.quantize();
    const gptq = await user.snr();
    expect(gptq).toBeGreaterThan(rounded + 3);
    expect(run(await user.downloadName()).equals(await user.download())).toBe(true);
  });

  test('a dropped recipe is used, and a faulty one is refused by its rule and field', async () => {
    const text = readFileSync(new URL('../../recipes/float16.json', import.meta.url), 'utf8');
    const user = await visit();
    await user.drop(
      EXAMPLE_MODEL,
      fileOf('faulty.json', text.replace('num_bits": 16', 'num_bits": 7')),
    );
    await textOf(user.page.getByRole('alert')).toMatch(/rule 1[^]*num_bits/i);
    await user.drop(fileOf('half.json', text));
    await user.page.getByText('Using the recipe half.json').waitFor();
    await user.quantize();
    const { tensors } = await tensorsOf(await user.download());
    expect(tensors.filter(({ type }) => type === 'float16').length).toBeGreaterThanOrEqual(6);
  });

  test('a layer is overridden from the graph, and a range is set by hand', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick(INT8);
    await user.tab('Data');
    await user.button('Calibrate now').click();
    await user.page.getByText(/^Measured on \d+ samples/).waitFor();
    await user.selectRow('stem/conv1');
    await user.field('Highest').fill('25.5');
    await user.button('Set range').click();
    await user.page.getByText('With ranges set by hand').waitFor();

    await user.tab('Graph');
    await user.field('Find an op or tensor').fill('FULLY_CONNECTED');
    await user.page.keyboard.press('Enter');
    await user.choose('In the next run', 'Static int16');
    await user.quantize();
    const { tensors, outputTypes } = await tensorsOf(await user.download());
    expect(outputTypes).toContain('FULLY_CONNECTED int16');
    expect(tensors.find(({ name }) => name === 'stem/conv1')?.quantization?.scale).toBeCloseTo(
      0.1,
      6,
    );
  });

  test('tensors that cross signatures are offered one scale', async () => {
    const user = await visit();
    await user.drop(fileOf('cache.tflite', await twoSignatureModel()));
    await user.button('Use random').click();
    await user.pick(INT8);
    const scaleCount = async () => {
      await user.quantize();
      const { signatures } = await inspect(await user.download());
      return new Set(signatures.map(({ outputs }) => outputs[0].scale)).size;
    };
    expect(await scaleCount()).toBe(2);
    await user.page.getByRole('switch', { name: 'Align across signatures' }).check();
    expect(await scaleCount()).toBe(1);
  });

  // Not on the example: a classifier's SNR is that of its one or two uncertain samples.
  test('best quality beats fast', async () => {
    const user = await visit();
    const model = fileOf('net.tflite', await denseModel(1));
    await user.open(SAMPLES, model, fileOf('x.npy', smoothSamples()));
    await user.pick(INT4);
    await user.quantize();
    const fast = parseFloat(await user.stat('Output SNR'));
    const best = user.page.getByRole('switch', { name: 'Best quality' });
    await best.check();
    await user.quantize();
    expect(parseFloat(await user.stat('Output SNR'))).toBeGreaterThan(fast + 3);
    await user.button('1 · int4').click();
    await expect.poll(user.snr).toBe(fast);
  });

  test('the curve tells measured points from estimates, and a chosen point makes that model', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize(INT4);
    await user.makeResult(() => user.button('Measure the curve').click());
    const { search } = await user.downloadJson('Report');
    const card = user.card(CHART);
    const points = await card.getByRole('listitem', { includeHidden: true }).allTextContents();
    const measured = points.filter((text) => !text.includes(', estimated: '));
    expect(measured).toEqual([
      expect.stringContaining(`${await user.stat('Output SNR')}, measured`),
    ]);
    expect(new Set(points.map((text) => text.split(':')[0])).size).toBe(points.length);

    const largest = search.curve.findLast(({ worstSnrDb }: any) => worstSnrDb < 200);
    const plot = card.locator('.u-over');
    await plot.scrollIntoViewIfNeeded();
    await plot.dblclick({ position: { x: (await plot.boundingBox())!.width - 3, y: 40 } });
    await textOf(user.field('Selected point')).toContain(points.at(-1));
    expect(await user.page.getByRole('progressbar').count()).toBe(0);
    expect(await user.field('Model on show').locator('option').count()).toBe(3);

    await user.makeResult(() => user.button('Make this model').click());
    const picked = await user.download();
    expect(picked.length).toBe(largest.bytes);
    await expectToAgreeWithExample(picked);
  });

  test("the chart has Automatic's candidates, by size and by speed, and makes a chosen one", async () => {
    const user = await visit();
    await user.open(
      SAMPLES,
      fileOf('net.tflite', await unevenModel()),
      fileOf('x.npy', gridSamples()),
    );
    await user.quantize();
    const { auto } = await user.downloadJson('Report');
    const others = auto.candidates.filter((one: any) => !one.chosen && 'worstSnrDb' in one);
    const card = user.card(CHART);
    await card.getByText('The points as a list').click();
    const points = card.getByRole('listitem');
    expect(await points.count()).toBe(others.length + 1);

    const [{ name, bytes, worstSnrDb, expectedSpeed }] = others;
    await user.pick('Browser speed');
    const point = points.filter({ hasText: new RegExp(`tried by Automatic: ${name}$`) });
    await textOf(point).toContain("the original's speed");
    expect(parseFloat(await point.innerText()) / expectedSpeed.webAssembly).toBeCloseTo(1, 1);
    await point.getByRole('button').click();
    await user.makeResult(() => user.button('Make this model').click());
    expect((await user.downloadJson('Report')).bytes).toBe(bytes);
    expect(await user.snr()).toBeCloseTo(worstSnrDb, 0);
    const listed = await card.getByRole('listitem', { includeHidden: true }).allTextContents();
    expect(listed.length).toBe(others.length + 1);
    expect(listed.filter((text) => text.includes(', measured: ')).length).toBe(2);
  });

  test('a name typed as the page shows it is offered as a rule for that layer alone', async () => {
    const prefix = 'torch.nn.modules.container.Sequential_body/'.repeat(2) + 'torch.nn.Linear_';
    const user = await visit();
    await user.drop(fileOf('net.tflite', await denseModel(1, prefix)));
    await user.pick(/^No samples needed/);
    await user.tab('Recipe');
    await user.button('Add a rule').click();
    const own = user.page.getByRole('group', { name: 'Rule 2' });
    await own.getByLabel('Names that match').fill('body.body.');
    await user.button('Match those 3 layers').waitFor();
    await own.getByLabel('Names that match').fill('body.body.second');
    await user.button('Match that layer').click();
    await textOf(own).toContain('Matches 1 op, decides 1');
    await user.quantize();
    const { layers } = await user.downloadJson('Report');
    expect(layers.map(({ precision }: any) => precision)).toEqual([
      'dynamic',
      'float32',
      'dynamic',
    ]);
  });

  test('an empty object is no recipe', async () => {
    const user = await visit();
    await user.drop(EXAMPLE_MODEL);
    await user.tab('Recipe');
    await user.pickFiles('Import', fileOf('empty.json', '{}'));
    await textOf(user.page.getByRole('alert')).toContain('This is no recipe');
    await textOf(user.field('Built-in recipe').locator(':checked')).toBe('auto');
  });
});
