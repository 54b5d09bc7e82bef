// A recurrent layer as Keras 3 writes it.
import { buildModel } from 'bitpress';
import { Graph } from '../../support/models.js';
import { ints } from '../../support/op-cases.js';

const [STEPS, FEATURES, UNITS] = [5, 4, 6];
const [INPUTS, STATE, SEQUENCE] = [
  [STEPS, 1, FEATURES],
  [1, UNITS],
  [STEPS, 1, UNITS],
];
const int32 = (shape: number[]) => ({ shape, type: 'int32' as const });

const loopInputs = (g: Graph) => [
  g.input([], int32([])),
  ...[SEQUENCE, STATE, INPUTS].map((shape) => g.input(shape)),
];

/** `skipped` rows lie between the two slices, and Keras's own loops leave one out. */
function loopBody(skipped: number) {
  const g = new Graph(2, 'body_');
  const [step, sequence, state, inputs] = loopInputs(g);
  const next = g.op('ADD', [step, ints(g, [1], [])], int32([]));
  const dense = (from: number, terms: number) =>
    g.op('FULLY_CONNECTED', [from, g.random([UNITS, terms], {}, 0.5), null], STATE);
  const features = g.op('GATHER', [inputs, step], [1, FEATURES], { axis: 0 });
  const sum = g.op('ADD', [dense(features, FEATURES), dense(state, UNITS)], STATE);
  const output = g.op('TANH', [sum], STATE);

  const list = (first: number, rest: number) => {
    const head = g.op('RESHAPE', [first, ints(g, [1])], int32([1]));
    return g.op('CONCATENATION', [head, ints(g, [rest, rest])], int32([3]), { axis: 0 });
  };
  const varying = { shape: [1, 1, 1], shapeSignature: [-1, -1, -1] };
  const before = g.op('SLICE', [sequence, ints(g, [0, 0, 0]), list(step, -1)], varying);
  const resumed = skipped === 1 ? next : g.op('ADD', [step, ints(g, [skipped], [])], int32([]));
  const after = g.op('SLICE', [sequence, list(resumed, 0), ints(g, [-1, -1, -1])], varying);
  const row = g.op('RESHAPE', [output, ints(g, [1, 1, UNITS])], [1, 1, UNITS]);
  const written = g.op('CONCATENATION', [before, row, after], SEQUENCE, { axis: 0 });
  return g.output(next, written, output, inputs).subgraph;
}

/** A SimpleRNN with return_sequences. */
export function sequenceModel(skipped = 1) {
  const condition = new Graph(1, 'condition_');
  const bound = [loopInputs(condition)[0], ints(condition, [STEPS], [])];
  condition.output(condition.op('LESS', bound, { shape: [], type: 'bool' }));

  const g = new Graph();
  const zeros = (shape: number[]) => g.random(shape, {}, 0);
  const start = [ints(g, [0], []), zeros(SEQUENCE), zeros(STATE), g.input(INPUTS)];
  const [, sequence] = g.ops('WHILE', start, [int32([]), SEQUENCE, STATE, INPUTS], {
    cond_subgraph_index: 1,
    body_subgraph_index: 2,
  });
  return buildModel({
    subgraphs: [g.output(sequence).subgraph, condition.subgraph, loopBody(skipped)],
  });
}
