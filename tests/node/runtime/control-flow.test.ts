import { buildModel, run } from 'bitpress';
import type {
  ModelDescription,
  NdArray,
  OperatorDescription,
  OperatorOptions,
  SubgraphDescription,
  TensorDescription,
} from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { expectAgreement } from './agreement.js';
import { arrayOf } from './op-case.js';

const floats = (...values: number[]) => arrayOf('float32', [values.length], values);
const count = (value: number) => arrayOf('int32', [], [value]);

/** A tensor's type and shape follow from its name's first letter. */
const BY_LETTER: Record<string, TensorDescription> = {
  x: { type: 'float32', shape: [2] },
  n: { type: 'int32', shape: [] },
  b: { type: 'bool', shape: [] },
  r: { type: 'resource', shape: [] },
};
const CONSTANTS: Record<string, number[]> = { n0: [0], n1: [1], xStart: [10, 20] };

type Step = [op: string, inputs: string[], outputs: string[], options?: OperatorOptions];

function graph(inputs: string[], outputs: string[], ...steps: Step[]): SubgraphDescription {
  const operators = steps.map(([op, reads, writes, options]): OperatorDescription => ({
    op,
    inputs: reads,
    outputs: writes,
    options,
  }));
  const names = new Set([
    ...inputs,
    ...outputs,
    ...steps.flatMap(([, reads, writes]) => [...reads, ...writes]),
  ]);
  const tensors = [...names].map((name) => ({
    name,
    ...BY_LETTER[name.charAt(0)],
    data: CONSTANTS[name],
  }));
  return { tensors, operators, inputs, outputs };
}

const unary = (op: string) => graph(['x'], ['xOut'], [op, ['x'], ['xOut']]);
const composite = (subgraph: number) =>
  graph(
    ['x'],
    ['xOut'],
    [
      'STABLEHLO_COMPOSITE',
      ['x'],
      ['xOut'],
      { name: 'test', composite_attributes: [0], decomposition_subgraph_index: subgraph },
    ],
  );

/** Counts `n` down to 0, and does `step` to x and xKept in each iteration. */
function loop(step: Step, condition: Step = ['GREATER', ['n', 'n0'], ['b']]) {
  const state = ['n', 'x', 'xKept'];
  const results = ['nOut', 'xOut', 'xKeptOut'];
  return [
    graph(state, results, [
      'WHILE',
      state,
      results,
      { cond_subgraph_index: 1, body_subgraph_index: 2 },
    ]),
    graph(state, ['b'], condition),
    graph(state, ['nOut', 'xOut', 'xKept'], ['SUB', ['n', 'n1'], ['nOut'], {}], step),
  ];
}

const loopSamples = [3, 0, 5].map((times) => [count(times), floats(1, 2), floats(0.5, -3)]);
const handle: Step = ['VAR_HANDLE', [], ['r'], { shared_name: 'total' }];

const MODELS: [string, SubgraphDescription[], NdArray[][]][] = [
  [
    'WHILE, run several times and not at all',
    loop(['MUL', ['x', 'xKept'], ['xOut'], {}]),
    loopSamples,
  ],
  [
    'WHILE whose variable grows',
    loop(['CONCATENATION', ['x', 'xKept'], ['xOut'], { axis: 0 }]),
    loopSamples,
  ],
  [
    'IF',
    [
      graph(
        ['b', 'x'],
        ['xOut'],
        ['IF', ['b', 'x'], ['xOut'], { then_subgraph_index: 1, else_subgraph_index: 2 }],
      ),
      unary('NEG'),
      unary('SQUARE'),
    ],
    [1, 0].map((value) => [arrayOf('bool', [], [value]), floats(3, -4)]),
  ],
  [
    'STABLEHLO_CASE',
    [
      graph(
        ['n', 'x'],
        ['xOut'],
        ['STABLEHLO_CASE', ['n', 'x'], ['xOut'], { branch_subgraph_indices: [1, 2, 3] }],
      ),
      unary('NEG'),
      unary('SQUARE'),
      unary('ABS'),
    ],
    [0, 1, 2, 7, -1].map((index) => [count(index), floats(3, -4)]),
  ],
  ['nested composites', [composite(1), composite(2), unary('NEG')], [[floats(3, -4)]]],
  [
    'a resource variable that CALL_ONCE sets up',
    [
      graph(
        ['x'],
        ['xSum'],
        ['CALL_ONCE', [], [], { init_subgraph_index: 1 }],
        handle,
        ['READ_VARIABLE', ['r'], ['xOld']],
        ['ADD', ['x', 'xOld'], ['xSum'], {}],
        ['ASSIGN_VARIABLE', ['r', 'xSum'], []],
      ),
      graph([], [], handle, ['ASSIGN_VARIABLE', ['r', 'xStart'], []]),
    ],
    [[floats(1, 2)], [floats(3, 4)], [floats(5, 6)]],
  ],
  [
    'inputs whose shape changes between samples',
    [
      graph(
        ['x'],
        ['xOut'],
        ['CONCATENATION', ['x', 'xStart'], ['xLong'], { axis: 0 }],
        ['NEG', ['xLong'], ['xLess']],
        ['SHAPE', ['xLess'], ['nShape'], { out_type: 'INT32' }],
        ['SQUARE', ['xLess'], ['xMore']],
        ['RESHAPE', ['xMore', 'nShape'], ['xOut']],
      ),
    ],
    [2, 300, 1, 5000, 2].map((length) => [floats(...Array.from({ length }, (_, i) => i))]),
  ],
];

test.each(MODELS)('%s agrees with LiteRT', async (_title, subgraphs, samples) => {
  const model = await buildModel({ subgraphs });
  expectAgreement(
    await run(model, samples),
    await judge('litert.run', { model, samples, kernels: 'builtin' }),
  );
});

test('a signature runs by its key, with inputs and outputs by name', async () => {
  const ports = (names: Record<string, string>) =>
    Object.entries(names).map(([name, tensor]) => ({ name, tensor }));
  const model = await buildModel({
    subgraphs: [unary('NEG'), graph(['xA', 'xB'], ['xOut'], ['SUB', ['xA', 'xB'], ['xOut'], {}])],
    signatures: [
      {
        key: 'subtract',
        subgraph: 1,
        inputs: ports({ right: 'xB', left: 'xA' }),
        outputs: ports({ rest: 'xOut' }),
      },
    ],
  });
  const inputs = { right: floats(1, 2), left: floats(7, 5) };
  expect(await run(model, [inputs], { signature: 'subtract' })).toEqual([{ rest: floats(6, 3) }]);
  await expect(run(model, [inputs], { signature: 'add' })).rejects.toThrow("no signature 'add'");
  await expect(
    run(model, [{ right: floats(1, 2), lift: floats(7, 5) }], { signature: 'subtract' }),
  ).rejects.toThrow("'left' is missing");
});

test('tensors within the graph can be read, by name or index', async () => {
  const model = await buildModel({
    subgraphs: [
      graph(
        ['x'],
        ['xOut'],
        ['NEG', ['x'], ['xLess']],
        ['ABS', ['xLess'], ['xSize']],
        ['SQUARE', ['xSize'], ['xOut']],
      ),
    ],
  });
  expect(await run(model, [[floats(3, -4)]], { tensors: ['xLess', 1] })).toEqual([
    [floats(-3, 4), floats(9, 16)],
  ]);
  await expect(run(model, [[floats(3, -4)]], { tensors: [9] })).rejects.toThrow('no tensor 9');
});

const BROKEN: [string, ModelDescription['subgraphs'], NdArray[], string, RegExp][] = [
  [
    'an endless loop',
    loop(['NEG', ['x'], ['xOut']], ['EQUAL', ['n', 'n'], ['b']]),
    [count(1), floats(1, 2), floats(1, 2)],
    'limit',
    /1000000 loop iterations/,
  ],
  [
    'a tensor written twice',
    [graph(['x'], ['xOut'], ['NEG', ['x'], ['xOut']], ['ABS', ['x'], ['xOut']])],
    [floats(1, 2)],
    'malformed',
    /op 1 .* writes 'xOut'/,
  ],
  [
    'ops out of order',
    [graph(['x'], ['xOut'], ['NEG', ['xMid'], ['xOut']], ['ABS', ['x'], ['xMid']])],
    [floats(1, 2)],
    'malformed',
    /writes 'xMid'/,
  ],
  [
    'a tensor that nothing writes',
    [graph(['x'], ['xOut'], ['NEG', ['xMid'], ['xOut']])],
    [floats(1, 2)],
    'malformed',
    /'xMid', which has no value/,
  ],
  [
    'an output that nothing writes',
    [graph(['x'], ['xOut'])],
    [floats(1, 2)],
    'malformed',
    /No op writes output 'xOut'/,
  ],
  [
    'a callee with other inputs',
    [composite(1), graph(['n'], ['xStart'])],
    [floats(1, 2)],
    'malformed',
    /subgraph 1 takes int32/,
  ],
  ['too few inputs', [unary('NEG')], [], 'bad-data', /takes 1 inputs, but sample 0 has 0/],
  [
    'an input of another type',
    [unary('NEG')],
    [count(1)],
    'bad-data',
    /is int32, but the model takes float32/,
  ],
];

test.each(BROKEN)('%s is refused', async (_title, subgraphs, sample, kind, message) => {
  await expect(run(await buildModel({ subgraphs }), [sample])).rejects.toMatchObject({
    kind,
    message: expect.stringMatching(message),
  });
});

test('a chain of 50,000 ops runs', async () => {
  const steps = Array.from({ length: 50_001 }, (_, i): Step => ['NEG', [`x_${i}`], [`x_${i + 1}`]]);
  const model = await buildModel({ subgraphs: [graph(['x_0'], ['x_50001'], ...steps)] });
  expect(await run(model, [[floats(3, -4)]])).toEqual([[floats(-3, 4)]]);
});
