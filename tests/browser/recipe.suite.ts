import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { inspect } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { EXAMPLE_MODEL, EXAMPLE_ZIP, expectToAgreeWithExample, fileOf, folderOf } from './files.js';
import { outlierModel, twoSignatureModel } from './models.js';
import { textOf, visit } from './visit.js';

const COMMAND = fileURLToPath(new URL('../../wasm/dist/cli.js', import.meta.url));

async function tensorsOf(model: Uint8Array) {
  const { tensors, operators } = (await inspect(model)).subgraphs[0];
  return {
    tensors,
    outputTypes: operators.map(({ op, outputs }) => `${op} ${tensors[outputs[0]].type}`),
  };
}

describe('recipes', () => {
  test('the editor shows what a rule matches, and the command it shows makes the same file', async () => {
    const user = await visit();
    await user.openExample();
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
    const command = await user.page.getByRole('group', { name: 'Command' }).innerText();
    const path = folderOf({
      'recipe.json': await user.download('Export'),
      'shapes.tflite': readFileSync(EXAMPLE_MODEL),
      'shapes.zip': readFileSync(EXAMPLE_ZIP),
    });
    await user.quantize();
    const model = await user.download();
    expect(
      (await tensorsOf(model)).outputTypes.filter((op) => op === 'CONV_2D float32'),
    ).toHaveLength(2);

    execSync(command.replace('npx bitpress', `"${process.execPath}" "${COMMAND}"`), {
      cwd: path(),
      stdio: 'pipe',
    });
    // Not byte for byte: Chromium and Node may run different builds of the engine, which round differently.
    const ofCommand = readFileSync(path('shapes_quantized.tflite'));
    expect(ofCommand.length).toBe(model.length);
    expect((await tensorsOf(ofCommand)).outputTypes).toEqual((await tensorsOf(model)).outputTypes);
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

  test('one click keeps the worst layer wider, and the runs show side by side', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick(/^Smallest/);
    await user.quantize();
    const worst = user.card('Worst layers').getByRole('listitem').first();
    const name = await worst.getByRole('button').first().innerText();
    await user.makeResult(() => worst.getByText('Keep wider').click());

    const { tensors } = await tensorsOf(await user.download());
    const weights = tensors.filter((tensor) => tensor.name.endsWith('/weights'));
    expect(weights.filter(({ type }) => type !== 'int4').map((tensor) => tensor.name)).toEqual([
      `${name}/weights`,
    ]);
    expect(await user.card('Runs side by side').locator('tbody tr').count()).toBe(2);
  });

  test('a layer is overridden from the graph, and a range is set by hand', async () => {
    const user = await visit();
    await user.openExample();
    await user.tab('Data');
    await user.button('Calibrate now').click();
    await user.page.getByText('Measured on 120 samples').waitFor();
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

  test('a layer whose weights hurt is kept in float by one click, as int16 would not help it', async () => {
    const user = await visit();
    await user.drop(fileOf('outlier.tflite', await outlierModel()));
    await user.button('Use random').click();
    await user.quantize();
    const before = parseFloat(await user.stat('Output SNR'));
    await user.button('Keep wider: hurt').click();
    await user.card('Left in float').waitFor();
    expect(parseFloat(await user.stat('Output SNR'))).toBeGreaterThan(before + 10);
    expect(await user.card('Runs side by side').locator('tbody tr').count()).toBe(2);
  });

  test('tensors that cross signatures are offered one scale', async () => {
    const user = await visit();
    await user.drop(fileOf('cache.tflite', await twoSignatureModel()));
    await user.button('Use random').click();
    const scaleCount = async () => {
      await user.quantize();
      const { signatures } = await inspect(await user.download());
      return new Set(signatures.map(({ outputs }) => outputs[0].scale)).size;
    };
    expect(await scaleCount()).toBe(2);
    await user.page.getByRole('switch', { name: 'Align across signatures' }).check();
    expect(await scaleCount()).toBe(1);
  });

  test('best quality beats fast, and a click on the curve makes that model', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick(/^Smallest/);
    await user.quantize();
    const fast = parseFloat(await user.stat('Output SNR'));
    const best = user.page.getByRole('switch', { name: 'Best quality' });
    await best.check();
    await user.quantize();
    expect(parseFloat(await user.stat('Output SNR'))).toBeGreaterThan(fast);

    await user.button('1 · int4').click();
    await user.makeResult(() => user.button('Measure the curve').click());
    const { search } = await user.downloadJson('Report');
    const largest = search.curve.findLast(({ worstSnrDb }: any) => worstSnrDb < 200);
    const plot = user.card('Size against error').locator('.u-over');
    await plot.scrollIntoViewIfNeeded();
    const position = { x: (await plot.boundingBox())!.width - 3, y: 40 };
    await user.makeResult(async () => {
      await plot.hover({ position });
      await user.card('Size against error').getByText(/ dB: /).first().waitFor();
      await plot.click({ position });
    });
    const picked = await user.download();
    expect(picked.length).toBe(largest.bytes);
    await expectToAgreeWithExample(picked);
  });
});
