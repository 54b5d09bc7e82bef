import axe from 'axe-core';
import { expect } from 'vitest';
import type { Visit } from './visit.js';

/** axe-core finds nothing serious in the view, and it does not scroll sideways. */
export async function expectSound({ page }: Visit, view: string) {
  await page.getByRole('status', { name: 'Loading' }).first().waitFor({ state: 'detached' });
  if (!(await page.evaluate('window.axe !== undefined'))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    (window as any).axe.run({ resultTypes: ['violations'] }),
  );
  const grave = (violations as axe.Result[])
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  expect.soft(grave, view).toEqual([]);
  const overflows = await page.evaluate(() =>
    [document.documentElement, document.querySelector('main')!].some(
      (box) => box.scrollWidth > box.clientWidth,
    ),
  );
  expect.soft(overflows, `${view} scrolls sideways`).toBe(false);
}
