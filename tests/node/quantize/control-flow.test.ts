import { buildModel, type NdArray } from 'bitpress';
import { describe, expect, test } from 'vitest';

import { Graph } from '../../support/models.js';
import { ints } from '../../support/op-cases.js';
import { floats, quantized, samplesFor } from '../../support/quantizing.js';
import { dense, scaled } from '../../support/tiny-models.js';

const ROW = [1, 8];
const EMPTY_FLEXBUFFER_MAP = [0, 0, 1, 0, 0, 0x24, 1];
const BOOL = { shape: [1], type: 'bool' as const };

function subgraph(seed: number, body: (g: Graph) => number[]) {
  const graph = new Graph(seed);
  for (const output of body(graph)) graph.output(output);
  return graph.subgraph;
}

const layerBody = (seed: number) =>
  subgraph(seed, (g) => [g.op('TANH', [dense(g, g.input(ROW))], ROW)]);

/** Applies a layer `count` times, counting in `type`. */
function loop(count: number, type: 'int32' | 'float32' = 'int32') {
  const counter = { shape: [1], type };
  const number = (g: Graph, value: number) => g.constant([1], [value], { type });
  const main = subgraph(1, (g) => {
    const inputs = [number(g, 0), dense(g, g.input(ROW))];
    const [, state] = g.ops('WHILE', inputs, [counter, ROW], {
      cond_subgraph_index: 1,
      body_subgraph_index: 2,
    });
    return [dense(g, state!)];
  });
  const condition = subgraph(2, (g) => {
    const step = g.input([1], { type });
    g.input(ROW);
    return [g.op('LESS', [step, number(g, count)], BOOL)];
  });
  const body = subgraph(3, (g) => [
    g.op('ADD', [g.input([1], { type }), number(g, 1)], counter),
    g.op('TANH', [scaled(g, dense(g, g.input(ROW)), 0.3)], ROW),
  ]);
  return buildModel({ subgraphs: [main, condition, body] });
}

/** Takes the first branch when the sum of the input exceeds `threshold`. */
function branches(threshold: number) {
  const main = subgraph(1, (g) => {
    const x = g.input(ROW);
    const test = g.op(
      'GREATER_EQUAL',
      [g.op('SUM', [x, ints(g, [1])], [1]), g.constant([1], [threshold])],
      BOOL,
    );
    return [g.op('IF', [test, x], ROW, { then_subgraph_index: 1, else_subgraph_index: 2 })];
  });
  return buildModel({ subgraphs: [main, layerBody(2), layerBody(3)] });
}

describe.each([
  { recipe: 'static_wi8_ai8', type: 'int8' },
  { recipe: 'static_wi8_ai16', type: 'int16' },
])('$recipe', ({ recipe, type }) => {
  const integerOnly = { recipe, target: { integerOnly: true } };

  test('a loop carries its state in integers', async () => {
    const outcome = await quantized(loop(3), integerOnly);
    expect(outcome.layer('WHILE').precision).toBe(type);
    expect(outcome.layer('FULLY_CONNECTED', 2).precision).toBe(type);
    expect(await outcome.snrDb()).toBeGreaterThan(25);
  });

  test('both branches of an IF are quantized', async () => {
    const samples = [0.9, 0.4, -0.3, -0.8].map((level) => [
      floats(
        ROW,
        [1, 0.5, 0.8, 0.1, 1, 0.3, 0.7, 0.2].map((value) => value * level),
      ),
    ]);
    const outcome = await quantized(branches(0), { ...integerOnly, samples });
    expect(outcome.report.precisions).toEqual({ [type]: 7 });
    expect(await outcome.snrDb()).toBeGreaterThan(25);
  });

  test('a composite is quantized inside and out', async () => {
    const options = {
      name: 'test.layer',
      decomposition_subgraph_index: 1,
      composite_attributes: EMPTY_FLEXBUFFER_MAP,
    };
    const main = subgraph(1, (g) => [
      dense(g, g.op('STABLEHLO_COMPOSITE', [g.input(ROW)], ROW, options)),
    ]);
    const outcome = await quantized(buildModel({ subgraphs: [main, layerBody(2)] }), integerOnly);
    expect(outcome.report.precisions).toEqual({ [type]: 4 });
    expect(await outcome.snrDb()).toBeGreaterThan(25);
  });

  test('a resource variable has one encoding in every subgraph', async () => {
    const handle = (g: Graph) =>
      g.op('VAR_HANDLE', [], { shape: [], type: 'resource' }, { shared_name: 'state' });
    const main = subgraph(1, (g) => {
      g.ops('CALL_ONCE', [], [], { init_subgraph_index: 1 });
      const [x, state] = [g.input(ROW), handle(g)];
      const before = g.op('READ_VARIABLE', [state], ROW);
      g.ops('ASSIGN_VARIABLE', [state, g.op('TANH', [x], ROW)], []);
      return [g.op('ADD', [dense(g, x), scaled(g, before, 2)], ROW)];
    });
    const initializer = subgraph(2, (g) => {
      g.ops('ASSIGN_VARIABLE', [handle(g), g.constant(ROW, [1, -1, 0.5, 0, 0, 0, 0.2, -0.7])], []);
      return [];
    });
    const outcome = await quantized(buildModel({ subgraphs: [main, initializer] }), {
      ...integerOnly,
      keepState: true,
    });
    const read = outcome.operands('READ_VARIABLE')[1]!;
    expect(read.type).toBe(type);
    expect(outcome.operands('ASSIGN_VARIABLE', 0, 1)[1]!.quantization).toEqual(read.quantization);
    expect(await outcome.snrDb()).toBeGreaterThan(25);
  });
});

test('the body of a loop that never ran stays in float', async () => {
  const outcome = await quantized(loop(0));
  expect(outcome.layer('FULLY_CONNECTED', 2)).toMatchObject({
    precision: 'float32',
    cause: 'not-calibrated',
  });
  expect(outcome.layer('FULLY_CONNECTED', 0).precision).toBe('int8');
  expect(outcome.warning('not-calibrated')).toContain('never reached');
  expect(await outcome.snrDb()).toBeGreaterThan(25);
});

test('a branch never taken stays in float, and still works', async () => {
  const source = await branches(0);
  const negative: NdArray[][] = await samplesFor(source, 8, [-1, 0]);
  const outcome = await quantized(source, { samples: negative, io: 'float32' });
  expect(outcome.layer('FULLY_CONNECTED', 1).cause).toBe('not-calibrated');
  expect(outcome.layer('FULLY_CONNECTED', 2).precision).toBe('int8');
  expect(await outcome.snrDb()).toBeGreaterThan(25);
  expect(await outcome.snrDb(await samplesFor(source, 2, [0.5, 1]))).toBeGreaterThan(100);
});

test('a float counter, which int8 could not step, stays in float', async () => {
  const outcome = await quantized(loop(600, 'float32'));
  expect(outcome.layer('ADD', 2).reason).toBe('it decides when a loop ends');
  expect(outcome.layer('FULLY_CONNECTED', 2).precision).toBe('int8');
  expect(await outcome.snrDb()).toBeGreaterThan(25);
});

test('a state stays in integers ahead of a float counter', async () => {
  const one = (g: Graph, value: number) => g.constant([1], [value]);
  const called = { cond_subgraph_index: 1, body_subgraph_index: 2 };
  const subgraphs = [
    subgraph(1, (g) => [
      g.ops('WHILE', [dense(g, g.input(ROW)), one(g, 0)], [ROW, [1]], called)[0]!,
    ]),
    subgraph(2, (g) => {
      g.input(ROW);
      return [g.op('LESS', [g.input([1]), one(g, 3)], BOOL)];
    }),
    subgraph(3, (g) => [
      g.op('TANH', [g.input(ROW)], ROW),
      g.op('ADD', [g.input([1]), one(g, 1)], [1]),
    ]),
  ];
  const outcome = await quantized(buildModel({ subgraphs }));
  expect(outcome.operands('WHILE').map(({ type }) => type)[0]).toBe('int8');
  expect(await outcome.snrDb()).toBeGreaterThan(30);
});
