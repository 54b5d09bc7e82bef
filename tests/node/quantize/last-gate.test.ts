// Faults of a result that its outputs' SNR does not show.
import { buildModel } from 'bitpress';
import { expect, test } from 'vitest';

import { Graph } from '../../support/models.js';
import { floats, quantized, recipeOf, samplesFor } from '../../support/quantizing.js';
import { dense, model } from '../../support/tiny-models.js';

const ROW = [1, 8];

test('one output that is not finite is refused, however good the others', async () => {
  // The weight of 1e-4 rounds to 0, whose logarithm is minus infinity.
  const source = model((g) => {
    const weights = g.constant([2, 2], [1, 1e-4, 1, 1]);
    const y = g.op('FULLY_CONNECTED', [g.input([1, 2]), weights, null], [1, 2]);
    return [g.op('TANH', [y], [1, 2]), g.op('LOG', [y], { shape: [1, 2], name: 'logarithm' })];
  });
  const options = {
    recipe: recipeOf({ mode: 'weight-only' }),
    samples: [[floats([1, 2], [0, 1])]],
  };
  await expect(quantized(source, { ...options, allowDegraded: false })).rejects.toMatchObject({
    kind: 'degraded',
    message: expect.stringMatching(/'logarithm'.*NaN or infinity/),
  });
  const allowed = await quantized(source, options);
  expect(allowed.warning('useless-output')).toContain('NaN or infinity');
});

test('a loop that rounding keeps from ending is refused', async () => {
  const [main, condition, body] = [
    new Graph(1, 'main_'),
    new Graph(2, 'condition_'),
    new Graph(3, 'body_'),
  ];
  const start = [main.constant([1], [0]), dense(main, main.input(ROW))];
  const called = { cond_subgraph_index: 1, body_subgraph_index: 2 };
  main.output(main.ops('WHILE', start, [[1], ROW], called)[1]!);
  const bounds = [condition.input([1]), condition.constant([1], [100])];
  condition.input(ROW);
  condition.output(condition.op('LESS', bounds, { shape: [1], type: 'bool' }));
  // An int8 step of the counter is about 0.4, so adding 0.1 leaves it where it was.
  body.output(body.op('ADD', [body.input([1]), body.constant([1], [0.1])], [1]));
  body.output(body.op('TANH', [body.input(ROW)], ROW));
  const source = await buildModel({
    subgraphs: [main.subgraph, condition.subgraph, body.subgraph],
  });
  const options = { samples: await samplesFor(source, 2), target: { integerOnly: true } };
  await expect(quantized(source, { ...options, allowDegraded: false })).rejects.toMatchObject({
    kind: 'degraded',
    message: expect.stringContaining('does not finish'),
  });
}, 60_000);
