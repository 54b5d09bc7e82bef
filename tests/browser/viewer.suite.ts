import { inspectTensor, quantize, toNpy, validate, type TensorDescription } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { EXAMPLE_MODEL, EXAMPLE_ZIP, fileOf } from './files.js';
import { chainModel, constantsModel } from './models.js';
import { INT8, PATIENCE, textOf, visit, type Visit } from './visit.js';

const cellsOf = (user: Visit) =>
  expect.poll(async () => {
    const cells = await user.details
      .getByRole('group', { name: 'Grid of values' })
      .locator('td')
      .allInnerTexts();
    return cells.map((cell) => cell.replace(/\s+/, ' '));
  }, PATIENCE);

describe('the viewer', () => {
  test('decodes every type', async () => {
    const halves = { scales: [0.5] };
    const cases: [TensorDescription, string[]][] = [
      [{ type: 'float16', data: [1.5, -2] }, ['1.5', '-2']],
      [{ type: 'bfloat16', data: [0.25, 3] }, ['0.25', '3']],
      [{ type: 'int4', data: [-8, 7], quantization: halves }, ['-8 -4', '7 3.5']],
      [{ type: 'int2', data: [-2, 1], quantization: halves }, ['-2 -1', '1 0.5']],
      [
        { type: 'int64', data: BigInt64Array.of(2n ** 60n + 1n, -1n) },
        ['1152921504606846977', '-1'],
      ],
      [{ type: 'bool', data: [true, false] }, ['true', 'false']],
      [{ type: 'string', data: ['cat', 'dog'] }, ['cat', 'dog']],
      [{ type: 'complex64', data: [1, 2, 3, 4] }, ['1, 2i', '3, 4i']],
    ];
    const blocks = { scales: 'block scales', blockSize: 2 };
    const model = await constantsModel([
      ...cases.map(([tensor]) => ({ ...tensor, name: `of ${tensor.type}`, shape: [2] })),
      { name: 'block scales', type: 'float16', shape: [1, 2], data: [1, 10] },
      {
        name: 'in blocks',
        type: 'int4',
        shape: [1, 4],
        data: [1, 2, 3, 4],
        quantization: { blocks },
      },
    ]);
    const user = await visit();
    await user.drop(fileOf('types.tflite', model));
    for (const [{ type }, cells] of cases) {
      await user.selectRow(`of ${type}`);
      await cellsOf(user).toEqual(cells);
    }
    await user.selectRow('in blocks');
    await cellsOf(user).toEqual(['1 1', '2 2', '3 30', '4 40']);
  });

  test('slices a tensor along any axes and exports it', async () => {
    const shape = [2, 3, 2];
    const data = Float32Array.from({ length: 12 }, (_, index) => index);
    const user = await visit();
    await user.drop(fileOf('cube.tflite', await constantsModel([{ name: 'cube', shape, data }])));
    await user.selectRow('cube');
    await cellsOf(user).toEqual(['0', '1', '6', '7']);
    await user.field('Axis 1 at').fill('2');
    await cellsOf(user).toEqual(['4', '5', '10', '11']);
    await user.choose('Rows', 'Axis 1 (3)');
    await user.field('Axis 1 from').fill('1');
    await cellsOf(user).toEqual(['2', '3', '4', '5']);
    expect([...(await user.download('Export .npy'))]).toEqual([
      ...toNpy({ type: 'float32', shape, data }),
    ]);
  });

  test('sets quantized weights and activations beside the original ones', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize(INT8);
    const model = await user.download();
    await user.selectRow('stem/conv1/weights');
    await textOf(user.details).toMatch(/12 scales on axis 0[^]*original float32[^]*clipping range/);
    const index = Number(/Tensor (\d+)/.exec(await user.details.innerText())![1]);
    const [firstScale] = (await inspectTensor(model, index)).scales;
    const shown = user.details.getByRole('grid').getByRole('gridcell').nth(1);
    expect(Math.fround(Number(await shown.innerText()))).toBe(firstScale);

    await user.selectRow('stem/conv2');
    await textOf(user.details).toMatch(/Own SNR[^]*original[^]*clipping range/);
  });

  test('searches, sorts and scrolls thousands of rows, in step with the graph', async () => {
    const user = await visit();
    await user.drop(fileOf('chain.tflite', await chainModel(1000)));
    await user.page.getByRole('application', { name: /^Graph of 1002 nodes/ }).waitFor();
    await user.field('Find an op or tensor').fill('link_777');
    await user.page.keyboard.press('Enter');
    await textOf(user.details.getByRole('heading').first()).toBe('link_777');

    await user.tab('Tables');
    const table = user.page.getByRole('grid', { name: 'Tensors' });
    await textOf(table.getByRole('row', { selected: true })).toContain('link_777');
    expect(await table.getAttribute('aria-rowcount')).toBe('2002');
    expect(await table.getByRole('row').count()).toBeLessThan(60);

    await user.field('Search').fill('link_99 activation');
    await user.button('#').click();
    await user.button('#').click();
    await textOf(table.getByRole('row').nth(1)).toContain('link_998');
    expect(await table.getAttribute('aria-rowcount')).toBe('11');
  });

  test('shows names from files as text', async () => {
    const name = '<img src=x onerror=alert(1)><b>bold';
    const user = await visit();
    await user.drop(
      fileOf(`${name}.tflite`, await constantsModel([{ name, shape: [1], data: [1] }])),
    );
    await user.selectRow(name);
    await textOf(user.details.getByRole('heading').first()).toBe(name);
    await user.tab('Recipe');
    await textOf(user.field('Command').last()).toContain(`quantize '${name}.tflite'`);
    expect(await user.page.locator('b, img[src=x]').count()).toBe(0);
  });

  test('measures a model that was quantized elsewhere against its float model', async () => {
    const user = await visit();
    await user.openExample();
    const image = { range: '0..1' } as const;
    const { model } = await quantize(EXAMPLE_MODEL, {
      calibration: EXAMPLE_ZIP,
      recipe: 'static_wi4_ai8',
      image,
      allowDegraded: true,
    });
    await user.drop(fileOf('theirs.tflite', model));
    await user.page.getByText('quantized already').waitFor();
    await user.tab('Results');
    await user.button('Compare with shapes.tflite').click();
    const { worstSnrDb } = await validate(EXAMPLE_MODEL, model, EXAMPLE_ZIP, {
      image,
      outputsOnly: true,
    });
    expect(parseFloat(await user.stat('Output SNR'))).toBeCloseTo(worstSnrDb, 0);
  });
});
