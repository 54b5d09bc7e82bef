// What the sweep covers: each op in each type and weight format that the op rows promise.
import { opSupport, type WeightStorage } from 'bitpress';

import { Graph, SAME } from '../models.js';
import { ints, opCases, tableCases, type OpCase } from '../op-cases.js';
import type { RuleSpec } from '../quantizing.js';

export interface Form extends OpCase {
  op: string;
  /** Tells it from the op's plain case. */
  variant: string;
  spec: RuleSpec;
  /** Its sums are long and its weights all positive, so only a few cases share a model. */
  isLong: boolean;
}

type Variant = [op: string, name: string, build: OpCase['build']];

const dense = (g: Graph, terms: number, options = {}) =>
  g.op('FULLY_CONNECTED', [g.input([1, terms]), g.random([4, terms]), null], [1, 4], options);
const product = (g: Graph, terms: number, right: (shape: number[]) => number) =>
  g.op('BATCH_MATMUL', [g.input([1, 1, terms]), right([1, terms, 2])], [1, 1, 2]);
const overImage = (op: string, side: number) => (g: Graph) =>
  g.op(op, [g.input([1, side, side, 2]), ints(g, [1, 2])], [1, 1, 1, 2], { keep_dims: true });
const withConstant = (op: string, type: 'float32' | 'bool'): Variant => [
  op,
  'with a constant',
  (g) => g.op(op, [g.input([4, 8]), g.random([8])], { shape: [4, 8], type }),
];
const fused = (op: string, activation: string): Variant => [
  op,
  activation,
  (g) =>
    g.op(op, [g.input([4, 8]), g.input([4, 8])], [4, 8], { fused_activation_function: activation }),
];
const transposed = (g: Graph, depth: number) => {
  const shape = [1, 2, 2, 2];
  const inputs = [ints(g, shape), g.random([2, 1, 1, depth]), g.input([1, 2, 2, depth])];
  return g.op('TRANSPOSE_CONV', inputs, shape, SAME);
};

const VARIANTS: Variant[] = [
  ['FULLY_CONNECTED', 'no bias', (g) => dense(g, 32, { fused_activation_function: 'RELU6' })],
  ['TRANSPOSE_CONV', 'no bias', (g) => transposed(g, 8)],
  ['BATCH_MATMUL', 'two inputs', (g) => product(g, 16, (shape) => g.input(shape))],
  [
    'CONV_2D',
    'RELU6',
    (g) =>
      g.op(
        'CONV_2D',
        [g.input([1, 3, 3, 8]), g.random([4, 3, 3, 8]), g.random([4])],
        [1, 3, 3, 4],
        { ...SAME, fused_activation_function: 'RELU6' },
      ),
  ],
  ['MEAN', 'over an image', overImage('MEAN', 5)],
  ...['ADD', 'SUB', 'MUL', 'MAXIMUM'].map((op) => withConstant(op, 'float32')),
  ...['GREATER', 'LESS', 'NOT_EQUAL'].map((op) => withConstant(op, 'bool')),
  fused('ADD', 'RELU'),
  fused('SUB', 'RELU_N1_TO_1'),
  fused('MUL', 'RELU6'),
];

const LONG_VARIANTS: Variant[] = [
  ...[2048, 8192, 81920].flatMap((terms): Variant[] => [
    ['FULLY_CONNECTED', `${terms} terms`, (g) => dense(g, terms)],
    ['TRANSPOSE_CONV', `${terms} terms`, (g) => transposed(g, terms)],
    ['BATCH_MATMUL', `${terms} terms`, (g) => product(g, terms, (shape) => g.random(shape))],
    ['BATCH_MATMUL', `two inputs, ${terms}`, (g) => product(g, terms, (shape) => g.input(shape))],
    [
      'CONV_2D',
      `${terms} terms`,
      (g) => {
        const inputs = [g.input([1, 1, 1, terms]), g.random([2, 1, 1, terms]), g.random([2])];
        return g.op('CONV_2D', inputs, [1, 1, 1, 2], SAME);
      },
    ],
  ]),
  ...[500, 5000, 40000].flatMap((terms) =>
    ['SOFTMAX', 'LOG_SOFTMAX', 'L2_NORMALIZATION'].map((op): Variant => {
      const options = op === 'SOFTMAX' ? { beta: 1 } : undefined;
      return [op, `${terms} terms`, (g) => g.op(op, [g.input([1, terms])], [1, terms], options)];
    }),
  ),
  ...[250, 300].flatMap((side): Variant[] => [
    ['MEAN', `${side} by ${side}`, overImage('MEAN', side)],
    ['SUM', `${side} by ${side}`, overImage('SUM', side)],
    [
      'AVERAGE_POOL_2D',
      `${side} by ${side}`,
      (g) =>
        g.op('AVERAGE_POOL_2D', [g.input([1, side, side, 1])], [1, 1, 1, 1], {
          ...SAME,
          padding: 'VALID',
          filter_width: side,
          filter_height: side,
        }),
    ],
  ]),
];

function weightSpecs(mode: RuleSpec['mode'], storages: WeightStorage[]): RuleSpec[] {
  return storages.flatMap((storage) =>
    (storage.endsWith('blocks') ? ['BLOCKWISE_32'] : ['CHANNELWISE', 'TENSORWISE']).map(
      (granularity) => ({ mode, bits: Number(storage[3]), granularity }),
    ),
  );
}

export async function sweepForms(): Promise<Form[]> {
  const rows = (await opSupport()).filter(({ op }) => op in opCases);
  return rows.flatMap(({ op, int8, int16, dynamic, weightOnly }) => {
    const statics = (['int8', 'int16'] as const).flatMap((mode) => {
      const kernel = { int8, int16 }[mode];
      if (!kernel) return [];
      return kernel.weights.length > 0 ? weightSpecs(mode, kernel.weights) : [{ mode }];
    });
    const floats = [...weightSpecs('dynamic', dynamic), ...weightSpecs('weight-only', weightOnly)];
    if (weightOnly.length > 0) floats.push({ mode: 'float16' });
    const formsOf = (specs: RuleSpec[], one: OpCase, variant = '', isLong = false) =>
      specs.map((spec) => ({ ...one, op, variant, spec, isLong }));
    const usual = [...statics, ...floats].filter(
      ({ mode, bits = 8, granularity }) =>
        ['int8', 'int16', 'dynamic'].includes(mode) && bits === 8 && granularity !== 'TENSORWISE',
    );
    const variantsOf = (variants: Variant[], isLong: boolean) =>
      variants
        .filter(([name]) => name === op)
        .flatMap(([, name, build]) => {
          const hasWeights = ({ mode }: RuleSpec) => mode !== 'dynamic' || !name.startsWith('two');
          return formsOf(usual.filter(hasWeights), { build }, name, isLong);
        });
    return [
      ...formsOf(statics, opCases[op]!),
      ...formsOf(floats, tableCases[op] ?? opCases[op]!),
      ...variantsOf(VARIANTS, false),
      ...variantsOf(LONG_VARIANTS, true),
    ];
  });
}

export const titleOf = ({ op, variant, spec }: Form) =>
  [op, variant, spec.mode, spec.bits && `w${spec.bits}`, spec.granularity]
    .filter(Boolean)
    .join(' ');
