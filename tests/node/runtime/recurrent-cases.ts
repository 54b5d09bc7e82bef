import { fed, float, int32, op, quantized, state, weights, within } from './op-case.js';
import type { Kind, OpCase, Operand } from './op-case.js';

export interface LstmFeatures {
  coupled?: boolean;
  peephole?: boolean;
  projection?: boolean;
  norm?: boolean;
  options?: OpCase['options'];
}

type Precision = 'float' | 'hybrid' | 'integer';
const UNIT: [number, number] = [-1, 1];
const SMALL: [number, number] = [-0.5, 0.5];
const [BATCHES, STEPS, WIDTH, CELLS] = [2, 6, 11, 16];

function kindsFor(precision: Precision) {
  const integer = (kind: Kind) => (precision === 'integer' ? kind : float);
  const matrix = precision === 'float' ? float : quantized('int8', 0.5 / 127);
  const fine = quantized('int16', 1 / 32767);
  return {
    matrix,
    data: integer(quantized('int8', 2 / 255, 3)),
    peephole: precision === 'integer' ? fine : matrix,
    norm: integer(fine),
    bias: integer({ ...int32, quantization: { scales: [3e-5] } }),
    output: integer(quantized('int8', 2 / 255, -2)),
    cell: integer(quantized('int16', 2 ** -12)),
  };
}

export function lstm(precision: Precision, features: LstmFeatures): OpCase {
  const kinds = kindsFor(precision);
  const outputs = features.projection && !features.peephole ? 9 : CELLS;
  const gates = (operand: Operand | null) => [
    features.coupled ? null : operand,
    operand,
    operand,
    operand,
  ];
  const inputs = [
    fed(
      kinds.data,
      features.options?.time_major ? [STEPS, BATCHES, WIDTH] : [BATCHES, STEPS, WIDTH],
      [-0.9, 0.9],
    ),
    ...gates(weights(kinds.matrix, [CELLS, WIDTH], SMALL)),
    ...gates(weights(kinds.matrix, [CELLS, outputs], SMALL)),
    ...gates(features.peephole ? weights(kinds.peephole, [CELLS], SMALL) : null).slice(0, 3),
    ...gates(weights(kinds.bias, [CELLS], UNIT)),
    features.projection ? weights(kinds.matrix, [outputs, CELLS], SMALL) : null,
    features.projection ? weights(kinds.bias, [outputs], [-0.1, 0.1]) : null,
    state(kinds.output, [BATCHES, outputs]),
    state(kinds.cell, [BATCHES, CELLS]),
    ...gates(features.norm ? weights(kinds.norm, [CELLS], UNIT) : null),
  ];
  const sum = quantized('int16', 2e-4);
  const hidden = features.projection ? quantized('int8', 1 / 127) : kinds.output;
  const shape = [...(inputs[0]?.shape ?? []).slice(0, 2), outputs];
  return {
    ...op(
      'UNIDIRECTIONAL_SEQUENCE_LSTM',
      inputs,
      { ...kinds.output, shape },
      { fused_activation_function: 'TANH', ...features.options },
    ),
    intermediates: precision === 'integer' ? [sum, sum, sum, sum, hidden] : undefined,
  };
}

export const LSTM_FEATURES: LstmFeatures[] = [
  {},
  { options: { time_major: true, cell_clip: 0.8, asymmetric_quantize_inputs: true } },
  { coupled: true, peephole: true },
  { projection: true, options: { proj_clip: 0.5 } },
  { norm: true },
  { norm: true, projection: true, peephole: true },
];

function oneStep(sequence: OpCase): OpCase {
  const [data, ...rest] = sequence.inputs;
  return { ...sequence, op: 'LSTM', inputs: [{ ...data, shape: [BATCHES, WIDTH] }, ...rest] };
}

export function svdf(precision: Precision): OpCase {
  const kinds = kindsFor(precision);
  const isInteger = precision === 'integer';
  const inputs = [
    fed(kinds.data, [BATCHES, WIDTH], [-0.9, 0.9]),
    weights(kinds.matrix, [12, WIDTH], SMALL),
    weights(isInteger ? quantized('int16', 1e-3) : kinds.matrix, [12, 5], SMALL),
    weights(isInteger ? quantized('int32', 1e-7) : float, [6], SMALL),
    state(isInteger ? quantized('int16', 1e-4) : float, [BATCHES, 60]),
  ];
  const output = { ...(isInteger ? quantized('int8', 0.005, -128) : float), shape: [BATCHES, 6] };
  return op('SVDF', inputs, output, { rank: 2, fused_activation_function: 'RELU' });
}

function rnn(precision: Precision, name: string, shape: number[]): OpCase {
  const { matrix } = kindsFor(precision);
  const inputs = [
    fed(float, shape, UNIT),
    weights(matrix, [CELLS, WIDTH], SMALL),
    weights(matrix, [CELLS, CELLS], SMALL),
    weights(float, [CELLS], UNIT),
    state(float, [BATCHES, CELLS]),
  ];
  return op(name, inputs, float, { fused_activation_function: 'TANH' });
}

/** The roundings of a gate's terms, at each step of the two samples. */
export const recurrentCases = within((WIDTH + CELLS) * STEPS * 2, [
  ...(['float', 'hybrid', 'integer'] as const).flatMap((precision) => [
    ...LSTM_FEATURES.map((features) => lstm(precision, features)),
    oneStep(lstm(precision, { projection: true })),
    svdf(precision),
  ]),
  ...(['float', 'hybrid'] as const).flatMap((precision) => [
    rnn(precision, 'RNN', [BATCHES, WIDTH]),
    rnn(precision, 'UNIDIRECTIONAL_SEQUENCE_RNN', [BATCHES, STEPS, WIDTH]),
  ]),
]);
