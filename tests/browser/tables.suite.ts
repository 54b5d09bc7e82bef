import type { Locator } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { EXAMPLE_MODEL, fileOf } from './files.js';
import { denseModel } from './models.js';
import { PHONE, visit } from './visit.js';

/** The boxes of a word in an element's text: one for each line that the word is on. */
const boxesOf = (element: Locator, word: string) =>
  element.evaluate((root, wanted) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !walker.currentNode.textContent!.includes(wanted));
    const [range, start] = [new Range(), walker.currentNode.textContent!.indexOf(wanted)];
    range.setStart(walker.currentNode, start);
    range.setEnd(walker.currentNode, start + wanted.length);
    return [...range.getClientRects()].map(({ left, right }) => ({ left, right }));
  }, word);

describe('tables', () => {
  test.each([{ width: 1280, height: 800 }, PHONE])(
    'show the end of a long name, resize their columns and keep their search: %j',
    async (viewport) => {
      const prefix = 'model_1/model/convolutional_backbone/stage_one/block_one/';
      const user = await visit({ viewport });
      await user.drop(fileOf('net.tflite', await denseModel(1, prefix)));
      await user.tab('Tables');
      const cell = user.page.getByRole('gridcell', { name: `${prefix}second` });
      const box = (await cell.boundingBox())!;
      const [{ left, right }] = await boxesOf(cell, 'block_one/second');
      expect(left).toBeGreaterThan(box.x);
      expect(right).toBeLessThan(Math.min(box.x + box.width, viewport.width));

      const edge = user.page.getByRole('separator', { name: 'Width of Name' });
      const width = () => expect.poll(async () => (await cell.boundingBox())!.width);
      await edge.hover();
      await user.page.mouse.down();
      await user.page.mouse.move(box.x + 200, box.y);
      await user.page.mouse.up();
      await width().toBe(200);
      await edge.press('ArrowRight');
      await width().toBe(232);

      await user.field('Search').fill('second');
      for (const tab of ['Data', 'Tables']) await user.tab(tab);
      expect(await user.field('Search').inputValue()).toBe('second');
      await width().toBe(232);
    },
  );

  test("an option's name breaks between its words", async () => {
    const user = await visit();
    await user.drop(EXAMPLE_MODEL);
    await user.tab('Tables');
    await user.pick('Ops');
    await user.selectRow('CONV_2D');
    const name = user.details.locator('dt', { hasText: 'fused_activation_function' });
    for (const word of ['fused', 'activation', 'function'])
      expect(await boxesOf(name, word)).toHaveLength(1);
  });
});
