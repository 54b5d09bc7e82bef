import axe from 'axe-core';
import { inspectTensor, quantize, toNpy, validate, type TensorDescription } from 'bitpress';
import { encode } from 'flatbuffers/mjs/flexbuffers.js';
import { describe, expect, test } from 'vitest';
import { packContainer } from '../support/language-models.js';
import { bundleOf } from '../support/mediapipe.js';
import { tokenizerJson } from '../support/texts.mjs';
import { EXAMPLE_MODEL, EXAMPLE_ZIP, fileOf } from './files.js';
import { chainModel, constantsModel, denseSamples, SAMPLES } from './models.js';
import { attributesModel, BLOCKS, blocksModel, forkModel } from './viewer-models.js';
import { INT8, PATIENCE, PHONE, textOf, visit, type Visit } from './visit.js';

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

const graphOf = ({ page }: Visit, nodes?: number) =>
  page.getByRole('application', { name: nodes ? `Graph of ${nodes} nodes` : 'Graph of' });
const titleOf = (user: Visit) => textOf(user.details.getByRole('heading').first());
const statusOf = ({ page }: Visit) => textOf(page.locator('.graph-status'));

async function find(user: Visit, query: string) {
  await user.field('Find an op or tensor').fill(query);
  await user.page.keyboard.press('Enter');
}

async function visitWith(model: Uint8Array, name = 'net.tflite') {
  const user = await visit();
  await user.drop(fileOf(name, model));
  await graphOf(user).waitFor();
  return user;
}

/** The nodes of the exported picture, as the browser's own XML parser reads them. */
async function exportedNodes(user: Visit) {
  const svg = String(await user.download('Export as SVG'));
  const { tags, nodes } = await user.page.evaluate((text) => {
    const picture = new DOMParser().parseFromString(text, 'image/svg+xml');
    return {
      tags: [...new Set([...picture.querySelectorAll('*')].map(({ tagName }) => tagName))],
      nodes: [...picture.querySelectorAll('g:has(> title)')].map((node) => ({
        lines: [...node.querySelectorAll('text')].map(({ textContent }) => textContent),
        isDimmed: node.hasAttribute('opacity'),
        outline: node.querySelector('rect')!.getAttribute('stroke'),
      })),
    };
  }, svg);
  expect(tags.sort()).toEqual(['g', 'path', 'rect', 'svg', 'text', 'title']);
  return nodes;
}

const litNames = async (user: Visit) =>
  (await exportedNodes(user)).filter(({ isDimmed }) => !isDimmed).map(({ lines }) => lines[1]);

/** The blocks, the mask, the last op, the input and the output. */
const FOLDED_NODES = BLOCKS + 4;

/** Opens the model of blocks and, as if made by another tool, an int8 copy measured against it. */
async function visitWithResult(options?: Parameters<typeof visit>[0]) {
  const [float, samples] = [await blocksModel(), denseSamples(1)];
  const settings = { calibration: samples, recipe: 'static_wi8_ai8', allowDegraded: true };
  const { model } = await quantize(float, { ...settings, inputType: 'float32' });
  const user = await visit(options);
  await user.open(SAMPLES, fileOf('blocks.tflite', float), fileOf('x.npy', samples));
  await user.drop(fileOf('int8.tflite', model));
  await user.page.getByText('quantized already').waitFor();
  await user.tab('Results');
  await user.button('Compare with blocks.tflite').click();
  await user.card('Summary').waitFor();
  await user.tab('Graph');
  await graphOf(user).waitFor();
  return { user, validation: await validate(float, model, samples) };
}

describe('the graph', () => {
  test('opens as blocks, which fold and unfold by keyboard, by pointer and for a search', async () => {
    const user = await visitWith(await blocksModel());
    const titles = (await exportedNodes(user)).map(({ lines }) => lines[0]);
    const blocks = Array.from({ length: BLOCKS }, (_, block) => `layers/${block}`);
    expect(titles).toEqual(['Input', 'LOGISTIC', ...blocks, 'TANH', 'Output']);

    for (const key of ['Home', 'ArrowDown', 'ArrowDown']) await graphOf(user).press(key);
    await statusOf(user).toBe('layers/0 · 6 ops · 18.4 kB. Enter unfolds it.');
    await graphOf(user).press('Enter');
    await graphOf(user, FOLDED_NODES + 2).press('ArrowDown');
    await statusOf(user).toBe('attention · 3 ops · 9.2 kB. Enter unfolds it.');
    await graphOf(user).press('Space');
    await graphOf(user, FOLDED_NODES + 5).press('ArrowDown');
    await titleOf(user).toBe('layers.0.attention;1');

    await user.button('Fold all').click();
    await graphOf(user, FOLDED_NODES).waitFor();
    await find(user, 'layers.4.mlp;2');
    await titleOf(user).toBe('layers.4.mlp;2');
    await graphOf(user, FOLDED_NODES + 5).press('Escape');
    await user.button('Fold all').click();
    await graphOf(user, FOLDED_NODES).waitFor();
    await user.button('Unfold all').click();
    await graphOf(user, FOLDED_NODES + BLOCKS * 8).waitFor();
    await user.button('Fold all').click();

    // A selection that is too small to read moves to the middle, and a pressed group stays put.
    for (const key of ['-', '-', 'Home', 'ArrowDown', '-', '-', 'ArrowDown'])
      await graphOf(user, FOLDED_NODES).press(key);
    const { width, height } = (await graphOf(user).boundingBox())!;
    const position = { x: width / 2, y: height / 2 - 15 };
    await graphOf(user).click({ position });
    await statusOf(user).toMatch(/^layers\/0 .* folds it/);
    await graphOf(user, FOLDED_NODES + 2).click({ position });
    await statusOf(user).toMatch(/^layers\/0 .* unfolds it/);
  });

  test('a folded group shows its worst error and its bytes', async () => {
    const { user, validation } = await visitWithResult();
    const groups = (await exportedNodes(user)).filter(({ lines }) => /^layers/.test(lines[0]!));
    expect(groups).toHaveLength(BLOCKS);
    groups.forEach(({ lines }, block) => {
      const own = validation.tensors.filter(({ name }) => name.includes(`Block_${block}/`));
      const worst = Math.min(...own.map(({ ownSnrDb }) => ownSnrDb));
      expect(lines[1]).toBe('6 ops · 4.6 kB');
      expect(Number(/^worst SNR (.+) dB$/.exec(lines[2]!)![1])).toBeCloseTo(worst, 0);
    });
    expect(groups[2].outline).not.toBe(groups[0].outline);
  });

  test('an op shows its weights and fused activation, and the role of each input', async () => {
    const user = await visitWith(await forkModel());
    const [, stem, left] = await exportedNodes(user);
    expect(stem.lines).toEqual(['CONV_2D', 'stem', 'weights 8×3×3×2 · RELU6']);
    expect(left.lines).toEqual(['TANH', 'left']);
    await find(user, 'stem');
    await textOf(user.details).toMatch(
      /picture\s+input: [^]*kernel\s+weights: [^]*offsets\s+bias: /,
    );
  });

  test('attributes of composites and custom ops are decoded, in every kind of file', async () => {
    const composite = encode({ epsilon: Math.fround(1e-5) });
    const options = [encode({ classes: 90, mode: '<b>fast' }), Uint8Array.of(1, 0, 0, 0, 255, 0)];
    const model = await attributesModel(composite, options);
    const user = await visitWith(model);
    expect(user.requests.filter((url) => url.includes('flexbuffer'))).toEqual([]);
    await find(user, 'odml.rms_norm');
    await textOf(user.details).toMatch(/Attributes\s+epsilon\s+0.00001$/);
    expect(await user.details.innerText()).not.toContain('composite_attributes');
    await find(user, 'Mine1');
    await textOf(user.details).toMatch(/6 B .* not a FlexBuffer.\s+01 00 00 00 ff 00$/);

    const tokenizer = tokenizerJson({ vocabulary: 300 });
    for (const [name, bytes] of [
      ['plain.tflite', model],
      ['large.tflite', await attributesModel(composite, options, true)],
      ['bundle.task', await bundleOf({ 'net.tflite': model, 'other.tflite': await forkModel() })],
      ['container.litertlm', await packContainer({ model, tokenizer })],
    ] as const) {
      await user.page.reload();
      await user.button('Try an example').waitFor();
      await user.drop(fileOf(name, bytes));
      await find(user, 'Mine0');
      await textOf(user.details).toMatch(/Attributes\s+classes\s+90\s+mode\s+<b>fast$/);
    }
  });

  test('a search hit opens its tensor, which is traced to its inputs and its readers', async () => {
    const user = await visitWith(await forkModel());
    await find(user, 'kernel');
    await textOf(user.details).toMatch(/^Tensor 1\s+kernel/);
    expect(await litNames(user)).toEqual(['stem']);
    await user.pick('Its readers');
    await textOf(user.details).toContain('Feeds 4 ops, and 2 of 2 outputs.');

    await find(user, 'left');
    await titleOf(user).toBe('left');
    await user.details.getByTitle('left', { exact: true }).click();
    await textOf(user.details).toMatch(/^Tensor[^]*Feeds 1 op, and 1 of 2 outputs/);
    expect(await litNames(user)).toEqual(['left', 'tip', 'tip']);
    await user.page.getByRole('radio', { name: 'Its readers' }).press('ArrowLeft');
    await textOf(user.details).toContain('Depends on 2 ops, and on 1 of 1 inputs.');
    expect(await litNames(user)).toEqual(['picture', 'stem', 'left']);
  });

  test('names stay text in the exported picture', async () => {
    const user = await visitWith(await forkModel('</text><a>&"\u0001'));
    const lines = (await exportedNodes(user)).map(({ lines }) => lines);
    expect(lines).toContainEqual(['ABS', '</text><a>&"\uFFFD']);
  });

  test('the original moves and folds with the result beside it', async () => {
    const { user } = await visitWithResult();
    await user.page.getByRole('switch', { name: 'Beside the original' }).press('Space');
    const original = user.page.getByRole('img', { name: /^The original's graph/ });
    await original.waitFor();
    const folded = Number(/\d+/.exec((await graphOf(user).getAttribute('aria-label'))!));
    // The result converts its input too, so the same op lies elsewhere in its layout.
    expect(folded).toBeGreaterThan(FOLDED_NODES);
    await find(user, 'layers.4.mlp;2');
    await graphOf(user, folded + 5).waitFor();

    async function tapMiddle(pane: typeof original, dy = 0) {
      const { width, height } = (await pane.boundingBox())!;
      await pane.click({ position: { x: width / 2, y: height / 2 + dy } });
    }
    // A selection that is too small to read moves to the middle.
    for (const key of ['-', '-', 'ArrowUp']) await graphOf(user).press(key);
    await titleOf(user).toBe('layers.4.mlp;1');
    await graphOf(user).press('ArrowDown');
    await titleOf(user).toBe('layers.4.mlp;2');
    await tapMiddle(original);
    await titleOf(user).toBe('layers.4.mlp;1');

    // The wheel over the original moves both on by one op.
    await original.dispatchEvent('wheel', { deltaY: 85 });
    for (const pane of [original, graphOf(user)]) {
      await tapMiddle(pane, -85);
      await titleOf(user).toBe('layers.4.mlp;1');
      await tapMiddle(pane);
      await titleOf(user).toBe('layers.4.mlp;2');
    }
  });

  test('axe-core finds nothing serious with groups, a trace and both models, on a phone too', async () => {
    const { user } = await visitWithResult({ colorScheme: 'dark' });
    await user.page.evaluate(axe.source);
    async function expectSound() {
      const { violations }: axe.AxeResults = await user.page.evaluate(() =>
        (window as any).axe.run(),
      );
      const grave = violations.filter(
        ({ impact }) => impact === 'serious' || impact === 'critical',
      );
      expect(grave.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
    }
    await user.page.getByRole('switch', { name: 'Beside the original' }).check();
    await user.page.getByRole('img', { name: /^The original's graph/ }).waitFor();
    await find(user, 'mask');
    await user.pick('Its readers');
    await expectSound();
    await user.page.setViewportSize(PHONE);
    await graphOf(user).press('ArrowDown');
    await statusOf(user).toMatch(/^layers\/0 .* worst SNR/);
    await expectSound();
  });
});
