import { buildModel, run } from 'bitpress';
import type { OperatorDescription, SubgraphDescription, TensorType } from 'bitpress';
import { expect, test } from 'vitest';
import { arrayOf } from './op-case.js';

const CONSTANTS: Record<string, number[]> = { zero: [0], one: [1] };

/** Every tensor is a scalar: a bool if its name starts with "is", and otherwise an int32. */
function graph(
  inputs: string[],
  outputs: string[],
  ...operators: (OperatorDescription & { inputs: string[]; outputs: string[] })[]
): SubgraphDescription {
  const names = new Set([...inputs, ...operators.flatMap((op) => [...op.inputs, ...op.outputs])]);
  const tensors = [...names].map((name) => {
    const type: TensorType = name.startsWith('is') ? 'bool' : 'int32';
    return { name, type, shape: [], data: CONSTANTS[name] };
  });
  return { tensors, operators, inputs, outputs };
}

const step = (op: string, inputs: string[], output: string) => ({ op, inputs, outputs: [output] });
const loop = (condition: number, body: number, inputs: string[], outputs: string[]) => ({
  op: 'WHILE',
  inputs,
  outputs,
  options: { cond_subgraph_index: condition, body_subgraph_index: body },
});
const count = (value: number) => arrayOf('int32', [], [value]);

const STATE = ['n', 'end'];
const main = graph(STATE, ['last'], loop(1, 2, STATE, ['last', 'lastEnd']));
const less = step('LESS', STATE, 'isLess');
const increment = graph(STATE, ['next', 'end'], step('ADD', ['n', 'one'], 'next'));
/** Counts from 0 to 1. */
const inner = (condition: number, body: number) =>
  loop(condition, body, ['zero', 'one'], ['counted', 'countedEnd']);

test.each([
  [
    'condition',
    [
      graph(STATE, ['isLess'], less),
      graph(STATE, ['next', 'end'], inner(1, 3), step('ADD', ['n', 'counted'], 'next')),
      increment,
    ],
  ],
  [
    'body',
    [graph(STATE, ['isLess'], inner(3, 2), less), increment, graph(STATE, ['isLess'], less)],
  ],
])('a loop keeps its variables when a nested one shares its %s', async (_part, called) => {
  const model = await buildModel({ subgraphs: [main, ...called] });
  expect(await run(model, [[count(0), count(5)]])).toEqual([[count(5)]]);
});

test('loops that never start count toward the limit', async () => {
  // Each level's two conditions are the next level, which doubles the work.
  const LEVELS = 40;
  const levels = Array.from({ length: LEVELS }, (_, level) =>
    graph(
      ['isOn'],
      ['isLast'],
      loop(level + 1, LEVELS, ['isOn'], ['isNext']),
      loop(level + 1, LEVELS, ['isNext'], ['isLast']),
    ),
  );
  const leaf = graph(['isOn'], ['isLast'], step('LOGICAL_AND', ['isOn', 'isOn'], 'isLast'));
  const model = await buildModel({ subgraphs: [...levels, leaf] });
  await expect(run(model, [[arrayOf('bool', [], [0])]])).rejects.toMatchObject({
    kind: 'limit',
    message: expect.stringContaining('1000000 loop iterations'),
  });
});
