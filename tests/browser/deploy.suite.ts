import { basename } from 'node:path';
import { checkTarget, inspect, inspectCompression, quantize, readLookupTables } from 'bitpress';
import { strFromU8, unzipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { rule, staticRange } from '../support/rules.js';
import { denseFiles, EXAMPLE_MODEL, expectToAgreeWithExample, fileOf } from './files.js';
import { INT8, textOf, visit } from './visit.js';

describe('deploying', () => {
  test('for an Ethos-U, a limit on RAM is met or refused, and the result tells what it needs', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick('Microcontroller');
    await user.field("The microcontroller's NPU").selectOption('With an Ethos-U55');
    await user.field('Most RAM, kB').fill('1');
    await user.button('Quantize').click();
    await textOf(user.card('Messages')).toMatch(/not quantized[^]*arena/);
    await user.field('Most RAM, kB').fill('500');
    await user.quantize();
    await textOf(user.card('Summary')).toMatch(/Needs about [\d.]+ kB of RAM/);
    expect((await user.downloadJson('Report')).footprint.cycles).toBeGreaterThan(0);
  });

  test('for an Ethos-U, compressing clusters the weights and writes no tables', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick('Microcontroller');
    await user.field("The microcontroller's NPU").selectOption('With an Ethos-U55');
    await user.quantize(INT8);
    const plain = await user.downloadJson('Report');
    await user.tab('Deploy');
    await user.choose('Index width', '5 bits, 32 values');
    await user.makeResult(() => user.button('Compress').click());
    await textOf(user.card('Compressed tensors')).toContain('for Vela to compress');
    const { footprint } = await user.downloadJson('Report');
    expect(footprint.flashBytes).toBeLessThan(plain.footprint.flashBytes);
    expect((await checkTarget(await user.download(), 'ethos-u55')).problems).toEqual([]);
  });

  test('a model is checked for TFLite Micro, compressed and handed over as C', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick(/^No samples needed/);
    await user.quantize();
    await user.tab('Deploy');
    const check = user.card('Will it run?');
    await textOf(check).toContain('Runs on LiteRT');
    await check.getByRole('radio', { name: 'Microcontroller' }).check();
    await textOf(check).toMatch(/Does not meet this TFLite Micro target[^]*CONV_2D/);

    await user.quantize(INT8);
    const plain = await user.download();
    await user.tab('Deploy');
    await textOf(check).toContain('Runs on TFLite Micro');
    await user.makeResult(() => user.button('Compress').click());
    await user.allowDegradedAhead();
    const compressed = await user.download();
    expect(compressed.length).toBeLessThan(plain.length * 0.8);

    await user.tab('Deploy');
    await user.field('Name in C').fill('shapes');
    await user.button('Generate C source').click();
    await user.button('Download 3 files').waitFor();
    // Generated source outlives a change of tab.
    await user.tab('Graph');
    await user.tab('Deploy');
    const files = unzipSync(await user.download('Download 3 files'));
    expect(Object.keys(files).sort()).toEqual(['shapes.c', 'shapes.h', 'shapes_ops.h']);
    expect(strFromU8(files['shapes_ops.h'])).toMatch(
      /AddDecode[^]*AddConv2D|AddConv2D[^]*AddDecode/,
    );

    await user.button('Show the tables').click();
    await textOf(user.details).toMatch(/Index width\s+4 bits/);
    const { tables } = await readLookupTables(
      compressed,
      (await inspectCompression(compressed)).tensors[0],
    );
    const firstTable = user.details
      .getByRole('group', { name: 'Grid of values' })
      .first()
      .locator('tr')
      .nth(1)
      .locator('td');
    await firstTable.first().waitFor();
    expect((await firstTable.allInnerTexts()).map(Number)).toEqual([
      ...tables.data.slice(0, tables.shape[1]),
    ]);
  });

  test('the interface of a result is changed', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize(INT8);
    await user.tab('Deploy');
    await user.choose('Inputs', 'uint8');
    await user.choose('Outputs', 'float32');
    await user.makeResult(() => user.button('Change types').click());
    const model = await user.download();
    const { inputs, outputs } = await inspect(model);
    expect([inputs[0].type, inputs[0].zeroPoint, outputs[0].type]).toEqual(['uint8', 0, 'float32']);
    await expectToAgreeWithExample(model);
  });

  test('a model that TFLite Micro cannot run is not compressed, since nothing would load it', async () => {
    const user = await visit();
    await user.openExample();
    await user.quantize(/^No samples needed/);
    await user.tab('Deploy');
    await user.button('Compress').click();
    await textOf(user.page.getByRole('alert')).toMatch(/Only TFLite Micro reads[^]*“Own kernels”/);
    expect(await user.field('Model on show').locator('option').count()).toBe(2);
  });

  test('a scale is asked for, and never guessed, for each port that is computed in float', async () => {
    const [model, samples] = await denseFiles(1);
    const lastInFloat = [rule(staticRange(8, 8)), rule(undefined, { regex: 'third' })];
    const { model: partly } = await quantize(model, {
      recipe: lastInFloat,
      calibration: samples,
      io: 'float32',
    });
    const user = await visit();
    for (const [file, ports] of [
      [model, ['input_0', 'third']],
      [fileOf('partly.tflite', partly), ['third']],
    ] as const) {
      await user.drop(file);
      await user.button(`Remove ${basename(file)}`).waitFor();
      await user.tab('Deploy');
      await user.choose('Inputs', 'int8');
      await user.choose('Outputs', 'int8');
      await user.field('Scale of third').waitFor();
      expect(await user.page.getByLabel(/^Scale of/).count()).toBe(ports.length);
      for (const port of ports) {
        expect(await user.field(`Scale of ${port}`).inputValue()).toBe('');
        expect(await user.button('Change types').isDisabled()).toBe(true);
        await user.field(`Scale of ${port}`).fill('0.0625');
        await user.field(`Zero point of ${port}`).fill('3');
      }
      await user.makeResult(() => user.button('Change types').click());
      const { inputs, outputs } = await inspect(await user.download());
      expect([inputs[0].type, outputs[0].scale, outputs[0].zeroPoint]).toEqual(['int8', 0.0625, 3]);
    }
  });

  test('C source without a name gets the default one', async () => {
    const user = await visit();
    await user.drop(EXAMPLE_MODEL);
    await user.tab('Deploy');
    await user.field('Name in C').fill(' ');
    await user.button('Generate C source').click();
    expect(await user.downloadName('Download 3 files')).toBe('model.zip');
  });
});
