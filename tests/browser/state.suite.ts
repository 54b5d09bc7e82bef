import { heldOutIndices, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { Graph } from '../support/models.js';
import { fileOf } from './files.js';
import { INT8, textOf, visit } from './visit.js';

test('a state input needs no samples once it is linked', async () => {
  const graph = new Graph(1);
  const inputs = ['x', 'state'].map((name) => graph.input([1, 2], { name }));
  graph.output(graph.op('ADD', inputs, { shape: [1, 2], name: 'next' }));
  const samples = toNpy(randomArray([40, 2], seededRandom(1)));

  const user = await visit();
  await user.drop(fileOf('stream.tflite', await graph.build()), fileOf('x.npy', samples));
  await textOf(user.page.getByRole('alert')).toContain("no data for the input 'state'");
  await user.tab('Data');
  await user.choose('Feed state from', 'Output next');
  await user.page.getByText('40 samples').waitFor();
  await user.quantize(INT8);
  expect((await user.downloadJson('Report')).validation.samples).toBe(
    heldOutIndices(40, { inOrder: true }).length,
  );
});
