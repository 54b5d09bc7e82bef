import { buildModel, checkTarget, describeModel, quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { snrDb } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';
import { floatNet, integerNet, samplesOf } from './models.js';

const codesOf = async (model, target) => [
  ...new Set((await checkTarget(model, target)).problems.map(({ code }) => code)),
];
const quantized = async (recipe: string, options = {}) =>
  (await quantize(await floatNet(), { recipe, calibration: samplesOf(8, 1), ...options })).model;

function oneOp(op: string, type = 'float32') {
  const g = new Graph(1);
  const quantization = type === 'float32' ? undefined : { scales: [1 / 128] };
  const like = { type, quantization } as any;
  g.output(g.op(op, [g.input([1, 4], like)], { shape: [1, 4], ...like }));
  return g.build();
}

function transposeByInput() {
  const g = new Graph(1);
  g.output(g.op('TRANSPOSE', [g.input([2, 2]), g.input([2], { type: 'int32' })], [2, 2]));
  return g.build();
}

describe('the check agrees with TFLite Micro', () => {
  test.each([
    ['float', floatNet, []],
    ['int8', integerNet, []],
    ['16x8', () => integerNet('static_wi8_ai16'), []],
    ['int4 for the target', () => integerNet('static_wi4_ai8'), []],
    [
      'int4 per channel',
      () => quantized('static_wi4_ai8', { allowDegraded: true }),
      ['per-channel'],
    ],
    ['dynamic', () => quantized('dynamic_wi8_afp32'), ['hybrid']],
    ['float16', () => quantized('float16'), ['weight-type']],
    ['GELU', () => oneOp('GELU'), ['missing-op']],
    ['int8 EXP', () => oneOp('EXP', 'int8'), ['missing-type']],
    ['a permutation that is an input', transposeByInput, ['operands']],
  ])('%s', async (_, build, codes) => {
    const model = await build();
    expect(await codesOf(model, 'micro')).toEqual(codes);
    expect(await judge('micro_probe.runs', { model })).toBe(codes.length === 0);
  });

  test('per-channel DEQUANTIZE, which it runs wrongly without a word', async () => {
    const model = await quantized('weight_only_wi8_afp32');
    expect(await codesOf(model, 'micro')).toEqual(['per-channel']);
    const samples = samplesOf(1, 2);
    const [[right]] = await judge('litert.run', { model, samples });
    const [[wrong]] = await judge('micro.run', { model, samples });
    expect(snrDb(right.data, wrong.data)).toBeLessThan(60);
  });
});

test('an int16 FULLY_CONNECTED gets one scale, which is all that vendor kernels read', async () => {
  expect(await codesOf(await quantized('static_wi8_ai16'), 'micro')).toEqual(['vendor-kernel']);
  const options = { recipe: 'static_wi8_ai16', calibration: samplesOf(8, 1) };
  const { report } = await quantize(await floatNet(), { ...options, target: 'micro' });
  expect(report.layers.map(({ weights }) => weights?.granularity)).toEqual([
    'channel',
    'channel',
    'tensor',
    'tensor',
  ]);
});

test('a problem names the op, the reason and the remedy', async () => {
  expect(await checkTarget(await oneOp('GELU'), 'micro')).toMatchObject({
    version: 1,
    runs: false,
    problems: [
      {
        subgraph: 0,
        op: 0,
        subject: expect.stringContaining('GELU'),
        reason: 'TFLite Micro has no GELU op.',
        remedy: expect.stringContaining('Export'),
      },
    ],
  });
});

test.each([
  [{ integerOnly: true }, { io: 'float32' }, 'float'],
  [{ perTensorFullyConnected: true }, {}, 'per-channel'],
])('the option %j is checked, and steers quantization', async (target, options, code) => {
  expect(await codesOf(await quantized('static_wi8_ai8', options), target)).toEqual([code]);
  expect(await codesOf(await quantized('static_wi8_ai8', { target }), target)).toEqual([]);
});

test('the batch size and the oldest runtime are checked', async () => {
  const model = await integerNet();
  expect(await codesOf(model, { batchSize: 1, oldestRuntimeVersion: '2.20.0' })).toEqual([]);
  expect(await codesOf(model, { batchSize: 2 })).toEqual(['batch-size']);
  expect(await codesOf(model, { oldestRuntimeVersion: '1.5.0' })).toEqual(['runtime-version']);
});

test('an op version newer than every known release meets no oldest runtime', async () => {
  const description = await describeModel(await oneOp('TANH'));
  description.subgraphs[0].operators[0].version = 99;
  const model = await buildModel(description);
  expect(await codesOf(model, { oldestRuntimeVersion: '2.20.0' })).toEqual(['runtime-version']);
});

test.each([
  ['tflm', '"litert", "gpu", "micro", "ethos-u55"'],
  [{ integer_only: true }, "no option 'integer_only'"],
  [{ maxArenaBytes: 1000 }, 'Only TFLite Micro and the Ethos-U targets'],
  [{ oldestRuntimeVersion: 'latest' }, 'a release such as'],
])('the target %j is refused', async (target, message) => {
  await expect(checkTarget(await floatNet(), target as any)).rejects.toThrow(message);
});
