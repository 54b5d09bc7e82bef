import { expect, test } from 'vitest';

import { Graph } from '../../support/models.js';
import { quantized } from '../../support/quantizing.js';
import { dense, model } from '../../support/tiny-models.js';

const ROW = [1, 8];

test.each(['fast', 'best'] as const)(
  'a bias of two axes takes a scale a channel at the %s effort',
  async (effort) => {
    // The second op reads the same constant, and needs its shape.
    const source = model((g) => {
      const bias = g.random(ROW);
      const y = g.op('FULLY_CONNECTED', [g.input(ROW), g.random([8, 8]), bias], ROW);
      return dense(g, g.op('ADD', [y, bias], ROW));
    });
    const outcome = await quantized(source, { effort });
    const bias = outcome.operands('FULLY_CONNECTED')[2]!;
    expect(bias).toMatchObject({ type: 'int32', shape: [8] });
    expect(bias.quantization!.scales).toHaveLength(8);
    expect(outcome.operands('ADD')[1]).toMatchObject({ type: 'int8', shape: ROW });
    expect(await outcome.snrDb()).toBeGreaterThan(20);
  },
);

test('the best effort passes over a layer that reads a variable', async () => {
  const source = model((g) => {
    const state = g.tensor({ shape: ROW, isVariable: true });
    return g.op('ADD', [dense(g, g.input(ROW)), dense(g, state)], ROW);
  });
  const { report } = await quantized(source, { recipe: 'dynamic_wi8_afp32', effort: 'best' });
  expect(report.validation!.snrDb).toBeGreaterThan(25);
});

test('a state link is refused where the signature names an inner tensor', async () => {
  const g = new Graph();
  const inner = dense(g, g.input(ROW));
  const y = dense(g, inner);
  const source = g.output(y).build({
    signatures: [
      {
        key: 'step',
        inputs: [{ name: 'state', tensor: inner }],
        outputs: [{ name: 'y', tensor: y }],
      },
    ],
  });
  await expect(
    quantized(source, { links: [{ output: 'y', input: 'state' }] }),
  ).rejects.toMatchObject({ kind: 'malformed' });
});
