import { toNpy } from 'bitpress';
import { test } from 'vitest';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { Graph } from '../support/models.js';
import { fileOf } from './files.js';
import { textOf, visit } from './visit.js';

test('samples on which the original gives only zeros earn no praise', async () => {
  const graph = new Graph(1);
  const lowered = graph.op('ADD', [graph.input([1, 2]), graph.constant([2], [-10, -10])], [1, 2]);
  graph.output(graph.op('RELU', [lowered], [1, 2]));
  const samples = toNpy(randomArray([12, 2], seededRandom(1)));

  const user = await visit();
  await user.drop(fileOf('silent.tflite', await graph.build()), fileOf('x.npy', samples));
  await user.page.getByText('12 samples').waitFor();
  await user.quantize();
  await textOf(user.card('Summary').getByRole('heading')).toBe('Not measured');
});
