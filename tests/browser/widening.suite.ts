import { inspect } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { shownCommand } from './command.js';
import { fileOf } from './files.js';
import { denseSamples, outlierModel, SAMPLES, wideInputModel } from './models.js';
import { INT8, textOf, visit } from './visit.js';

const WIDEN = 'Widen until it passes';

async function quantized(model: Promise<Uint8Array>) {
  const files = { 'net.tflite': await model, 'x.npy': denseSamples(1) };
  const user = await visit();
  await user.open(SAMPLES, ...Object.entries(files).map(([name, bytes]) => fileOf(name, bytes)));
  await user.quantize(INT8);
  return { user, files };
}

describe('widening', () => {
  test('makes a refused result pass in one press, and the shown command gives the same bytes', async () => {
    const { user, files } = await quantized(outlierModel());
    const before = await user.snr();
    await user.makeResult(() =>
      user.card('Worst layers').getByRole('button', { name: WIDEN }).press('Enter'),
    );
    expect(await user.snr()).toBeGreaterThan(before + 10);
    expect(await user.button(WIDEN).count()).toBe(0);
    const { verdict, precisions, search } = await user.downloadJson('Report');
    await textOf(user.card('Measurements')).toContain(search.summary);
    expect([verdict.status, precisions.int8 > 0]).toEqual(['pass', true]);
    const [made, name] = [await user.download(), await user.downloadName()];
    await user.tab('Recipe');
    expect((await shownCommand(user, files))(name).equals(made)).toBe(true);
  });

  test('keeps rules and ranges that were set since the run', async () => {
    const { user } = await quantized(wideInputModel());
    // The input would otherwise become float32 with its layer, and show no range.
    await user.page.getByText('More options').click();
    await user.field('Input type').selectOption('int8');
    await user.quantize();
    await user.tab('Recipe');
    await user.button('Add a rule').click();
    await user.page.keyboard.type('added since');
    await user.selectRow('input_1');
    await user.field('Lowest').fill('-2.55');
    await user.field('Highest').fill('2.55');
    await user.button('Set range').click();
    await user.page.getByText('With ranges set by hand').waitFor();

    await user.tab('Results');
    await user.makeResult(() =>
      user.card('Worst layers').getByRole('button', { name: WIDEN }).click(),
    );
    expect((await user.downloadJson('Recipe'))[1].regex).toBe('added since');
    const [input] = (await inspect(await user.download())).inputs;
    expect(input.scale).toBeCloseTo(0.02, 5);
  });
});

test('an output is judged as the user says, in the page and by the shown command', async () => {
  const { user, files } = await quantized(outlierModel());
  await user.page.getByText('More options').click();
  await user.page.getByLabel(/^Judge .* as$/).selectOption('An embedding');
  await textOf(user.card('Summary')).toContain('what the outputs hold');
  await user.pick(/^Automatic/);
  await user.quantize();
  expect((await user.downloadJson('Report')).verdict.outputs).toMatchObject([
    { kind: 'embedding' },
  ]);
  const [made, name] = [await user.download(), await user.downloadName()];
  await user.tab('Recipe');
  expect((await shownCommand(user, files))(name).equals(made)).toBe(true);
  await textOf(user.page.getByRole('main')).toMatch(/--output-kind \S+=embedding/);
});
