import { inspect, matchRules, quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { shownCommand } from './command.js';
import { fileOf } from './files.js';
import { gridSamples, prefixedModel, SAMPLES, unevenModel } from './models.js';
import { INT8, visit, type Visit } from './visit.js';

async function exportedRules(user: Visit) {
  await user.tab('Recipe');
  return user.download('Export');
}

describe('a change to one layer', () => {
  test('reaches the selected op alone, for every op of the original and of a result', async () => {
    const model = await prefixedModel();
    const user = await visit();
    await user.open(SAMPLES, fileOf('net.tflite', model), fileOf('x.npy', gridSamples()));
    await user.pick(INT8);

    async function expectEachOpAlone(shown: Uint8Array) {
      const { operators } = (await inspect(shown)).subgraphs[0];
      const layers = operators.filter(({ op }) => !/QUANTIZE$/.test(op));
      expect(layers).toHaveLength(9);
      for (const [position, { index }] of layers.entries()) {
        await user.tab('Tables');
        await user.pick('Ops');
        await user.page
          .getByRole('grid', { name: 'Ops' })
          .getByRole('row')
          .nth(index + 1)
          .click();
        await user.choose('In the next run', 'Leave in float');
        const { ops } = await matchRules(model, await exportedRules(user));
        expect(ops.filter(({ rule }) => rule === 1).map(({ op }) => op)).toEqual([position]);
        await user.button('Delete').last().click();
      }
    }
    await expectEachOpAlone(model);
    await user.allowDegradedAhead();
    await user.quantize();
    await expectEachOpAlone(await user.download());
  });

  test('after a tuned Automatic, Quantize and the shown command give the same bytes', async () => {
    const files = { 'net.tflite': await unevenModel(), 'x.npy': gridSamples() };
    const user = await visit();
    await user.open(SAMPLES, ...Object.entries(files).map(([name, bytes]) => fileOf(name, bytes)));
    await user.quantize();
    expect((await user.downloadJson('Report')).auto.tuned).toBe(true);
    async function expectSameAgain() {
      const [made, name] = [await user.download(), await user.downloadName()];
      const run = await shownCommand(user, { ...files, 'recipe.json': await exportedRules(user) });
      expect(run(name).equals(made)).toBe(true);
      await user.quantize();
      expect((await user.download()).equals(made)).toBe(true);
    }
    const recipe = await user.downloadJson('Recipe');
    await user.tab('Recipe');
    await user.button(/^Edit the rules of/).click();
    await user.quantize();
    const tuned = { recipe, effort: 'best', calibration: files['x.npy'] } as const;
    const { model } = await quantize(files['net.tflite'], tuned);
    expect((await user.download()).equals(model)).toBe(true);
    await expectSameAgain();
  });
});
