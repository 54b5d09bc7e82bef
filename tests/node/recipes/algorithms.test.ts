// Each algorithm against the peer's, by the error of the outputs in the official runtime.
import {
  calibrate,
  describeModel,
  quantize,
  type AlgorithmKey,
  type NdArray,
  type OpConfig,
  type Recipe,
} from 'bitpress';
import { afterAll, describe, expect, test } from 'vitest';
import { elementCount, seededRandom, snrDb } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';
import { dynamic, rule, staticRange, weightOnly } from '../../support/rules.js';

const [ROWS, COLUMNS, BATCH] = [96, 512, 64];
const random = seededRandom(9);
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

/** With heavier tails than a normal distribution, as trained weights have. */
const trained = (count: number) =>
  Array.from({ length: count }, () => 0.05 * normal() * Math.exp(0.3 * normal()));

/** Neighbouring columns are alike, and a few are much larger than the rest. */
function activations(shape: number[], columns = COLUMNS): NdArray {
  let level = 0;
  const data = Float32Array.from({ length: elementCount(shape) }, (_, i) => {
    level = 0.7 * level + normal();
    return (i % columns) % 37 === 0 ? 8 * level : level;
  });
  return { type: 'float32', shape, data };
}

function signed(graph: Graph, input: number, output: number) {
  graph.output(output);
  const [inputs, outputs] = [[{ name: 'x', tensor: input }], [{ name: 'y', tensor: output }]];
  return graph.build({ signatures: [{ key: 'main', inputs, outputs }] });
}

function denseModel(weights: number[], shape = [BATCH, COLUMNS], shapeSignature?: number[]) {
  const graph = new Graph(1);
  const input = graph.input(shape, { name: 'x', shapeSignature });
  const matrix = graph.constant([ROWS, weights.length / ROWS], weights);
  const rows = elementCount(shape) / (weights.length / ROWS);
  const bias = graph.constant([ROWS], new Array<number>(ROWS).fill(0));
  const output = { shape: [rows, ROWS], shapeSignature: shapeSignature && [-1, ROWS] };
  return signed(graph, input, graph.op('FULLY_CONNECTED', [input, matrix, bias], output));
}

async function outputSnr(model: Uint8Array, quantized: Uint8Array, input: NdArray) {
  const run = async (file: Uint8Array) =>
    (await judge('litert.run', { model: file, samples: [[input]] }))[0][0].data;
  return snrDb(await run(model), await run(quantized));
}

const weights = trained(ROWS * COLUMNS);
const model = await denseModel(weights);
const samples = Array.from({ length: 4 }, () => activations([BATCH, COLUMNS]));
const unseen = activations([BATCH, COLUMNS]);

/** As an input, this makes the output the weight itself, with its columns scaled. */
function diagonal(scales: number[]): NdArray {
  const data = new Float32Array(scales.length ** 2);
  scales.forEach((scale, i) => (data[i * (scales.length + 1)] = scale));
  return { type: 'float32', shape: [scales.length, scales.length], data };
}
const identity = diagonal(new Array<number>(COLUMNS).fill(1));

/** Narrower, since a Hessian grows with the square of the width. */
const narrow = {
  weights: trained(ROWS * 128),
  samples: Array.from({ length: 16 }, () => activations([128, 128], 128)),
  unseen: activations([128, 128], 128),
};
const narrowModel = await denseModel(narrow.weights, [128, 128]);

async function bothSnrs(file: Uint8Array, recipe: Recipe, input: NdArray, statistics?: string) {
  const saved = statistics === undefined ? undefined : JSON.parse(statistics);
  const ours = await quantize(file, { recipe, statistics: saved, allowDegraded: true });
  const theirs = await judge('peer.quantize', { model: file, recipe, statistics });
  return {
    ours: await outputSnr(file, ours.model, input),
    theirs: await outputSnr(file, theirs, input),
  };
}

const table: Record<string, object> = {};
afterAll(() => console.table(table));

async function expectNoWorse(...comparison: Parameters<typeof bothSnrs>) {
  const { ours, theirs } = await bothSnrs(...comparison);
  table[expect.getState().currentTestName ?? ''] = { dB: ours.toFixed(2), AEQ: theirs.toFixed(2) };
  expect(ours).toBeGreaterThanOrEqual(theirs);
  return ours;
}

const blocks = { granularity: 'BLOCKWISE_32' } as const;
const perTensor = { granularity: 'TENSORWISE' } as const;
const formats: Record<string, OpConfig> = {
  int8: dynamic(8),
  int4: dynamic(4),
  int2: dynamic(2),
  'int4 per tensor': dynamic(4, perTensor),
  'int4 in blocks': dynamic(4, blocks),
};
const casesOf = (algorithm: AlgorithmKey, names = Object.keys(formats)) =>
  names.map((name) => [algorithm, name, [rule(formats[name], { algorithm })]] as const);

describe('no worse than the peer', () => {
  test.each([...casesOf('OCTAV'), ...casesOf('MSE', ['int8', 'int4', 'int4 per tensor'])])(
    '%s, %s, weights',
    async (_algorithm, _format, recipe) => {
      await expectNoWorse(await denseModel(weights, identity.shape), recipe, identity);
    },
  );

  test.each([
    ...casesOf('HADAMARD_ROTATION', ['int8', 'int4']),
    ...casesOf('DECOMPOSED_HADAMARD_ROTATION'),
  ])('%s, %s, outputs', (_algorithm, _format, recipe) => expectNoWorse(model, recipe, unseen));

  const peerStatistics = (recipe: Recipe): Promise<string> => {
    const main = narrow.samples.map((x) => ({ x }));
    return judge('peer.calibrate', { model: narrowModel, recipe, samples: { main } });
  };

  test.each(casesOf('GPTQ'))('%s, %s, outputs', async (_algorithm, _format, recipe) => {
    await expectNoWorse(narrowModel, recipe, narrow.unseen, await peerStatistics(recipe));
  });

  // This is the error that OSCAR minimizes: it takes the input's columns to be independent.
  test.each(casesOf('OSCAR'))('%s, %s, weights by mu2', async (_algorithm, _format, recipe) => {
    const statistics = await peerStatistics(recipe);
    const input = diagonal(JSON.parse(statistics).model_qsvs.x.mu2.map(Math.sqrt));
    await expectNoWorse(narrowModel, recipe, input, statistics);
  });

  test.each([8, 4])('recovery, int%d, weights', async (bits) => {
    const top = 2 ** (bits - 1) - 1;
    const onGrid = weights.map((weight, i) => {
      const step = Math.fround((0.1 + Math.floor(i / COLUMNS) / 1000) / top);
      return step * Math.max(-top, Math.min(top, Math.round(weight / step)));
    });
    const recipe = [rule(weightOnly(bits), { algorithm: 'dequantized_weight_recovery' })];
    const file = await denseModel(onGrid, identity.shape);
    expect(await expectNoWorse(file, recipe, identity)).toBe(Infinity);
  });
});

test.each(['GPTQ', 'OSCAR'] as const)(
  '%s gains from our statistics, in both tools',
  async (algorithm) => {
    const recipe = [rule(dynamic(4), { algorithm })];
    const plain = await quantize(narrowModel, { recipe: [rule(dynamic(4))] });
    const baseline = await outputSnr(narrowModel, plain.model, narrow.unseen);
    const { statistics } = await calibrate(narrowModel, narrow.samples, { recipe });
    const both = await bothSnrs(narrowModel, recipe, narrow.unseen, JSON.stringify(statistics));
    expect(Math.min(both.ours, both.theirs)).toBeGreaterThan(baseline + 1);
  },
);

test('GPTQ refuses statistics without a Hessian, and OSCAR says that it only clips', async () => {
  const { statistics } = await calibrate(model, samples);
  const recipe = [rule(dynamic(4), { algorithm: 'GPTQ' })];
  await expect(quantize(model, { recipe, statistics })).rejects.toThrow(
    'Calibrate with the GPTQ recipe',
  );
  const { report } = await quantize(model, { recipe: [rule(dynamic(4), { algorithm: 'OSCAR' })] });
  expect(report.warnings.map(({ code }) => code)).toContain('oscar-without-moments');
});

test('recovery refuses weights that were never quantized', async () => {
  const recipe = [rule(dynamic(4), { algorithm: 'dequantized_weight_recovery' })];
  await expect(quantize(model, { recipe })).rejects.toThrow(
    'does not lie on a symmetric int4 grid',
  );
});

const transforming = ['HADAMARD_ROTATION', 'DECOMPOSED_HADAMARD_ROTATION', 'OSCAR'] as const;

describe.each(transforming)('%s keeps the function', (algorithm) => {
  const cases: [string, number[], number[]?, number[]?][] = [
    ['of an input of rank 4', [2, 4, 8, 16]],
    ['of a dynamic batch', [1, COLUMNS], [-1, COLUMNS], [5, COLUMNS]],
    ['of two dynamic extents', [1, 1, COLUMNS], [-1, -1, COLUMNS], [2, 3, COLUMNS]],
  ];
  test.each(cases)('%s', async (_, shape, signature, resized) => {
    const file = await denseModel(weights, shape, signature);
    const recipe = [rule(weightOnly(8), { algorithm })];
    const calibration = Array.from({ length: 8 }, () => activations(shape));
    const result = await quantize(file, { recipe, calibration });
    expect(await outputSnr(file, result.model, activations(resized ?? shape))).toBeGreaterThan(35);
    expect(result.model.length).toBeLessThan(file.length / 3);
  });

  test('under a static rule, which it makes dynamic', async () => {
    const recipe = [rule(staticRange(8, 8), { algorithm })];
    const result = await quantize(model, { recipe, calibration: samples });
    expect(result.report.warnings.map(({ code }) => code)).toContain(
      'algorithm-keeps-float-activations',
    );
    expect(await outputSnr(model, result.model, unseen)).toBeGreaterThan(25);
  });
});

test.each(transforming.slice(0, 2))('%s stores a tied embedding once', async (algorithm) => {
  const graph = new Graph(1);
  const tokens = graph.input([4], { name: 'x', type: 'int32' });
  const table = graph.constant([ROWS, COLUMNS], weights);
  const looked = graph.op('EMBEDDING_LOOKUP', [tokens, table], [4, COLUMNS]);
  const file = await signed(
    graph,
    tokens,
    graph.op('FULLY_CONNECTED', [looked, table, null], [4, ROWS]),
  );
  const config = dynamic(8, { algorithm_params: { max_hadamard_size: 100 } });
  const result = await quantize(file, { recipe: [rule(config, { algorithm })] });

  const input: NdArray = { type: 'int32', shape: [4], data: Int32Array.of(3, 95, 0, 40) };
  expect(await outputSnr(file, result.model, input)).toBeGreaterThan(35);
  expect(result.model.length).toBeLessThan(file.length / 2.5);
  const [main] = (await describeModel(result.model)).subgraphs;
  const custom = main?.operators?.filter((op) => op.customCode === 'aeq.hadamard_rotation');
  expect(custom).toHaveLength(algorithm === 'HADAMARD_ROTATION' ? 2 : 0);
});
