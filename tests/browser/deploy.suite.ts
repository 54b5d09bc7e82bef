import { inspect, inspectCompression, readLookupTables } from 'bitpress';
import { strFromU8, unzipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { expectToAgreeWithExample } from './files.js';
import { INT8, textOf, visit } from './visit.js';

describe('deploying', () => {
  test('a model is checked for TFLite Micro, compressed and handed over as C', async () => {
    const user = await visit();
    await user.openExample();
    await user.pick(/^No samples needed/);
    await user.quantize();
    await user.tab('Deploy');
    const check = user.card('Will it run?');
    await textOf(check).toContain('Runs on LiteRT');
    await check.getByLabel('Runtime', { exact: true }).selectOption('TFLite Micro');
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
});
