// Fitting layer by layer, and sharing a job's steps among threads.
import {
  buildModel,
  calibrate,
  describeModel,
  type NdArray,
  quantize,
  type QuantizeOptions,
} from 'bitpress';
import { describe, expect, test } from 'vitest';
import { elementCount, randomArray, seededRandom, snrDb } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';
import { dynamic, rule, staticRange, weightOnly } from '../../support/rules.js';
import { samplesOf, unevenChain } from './networks.js';

const PLAIN = { holdout: 0, allowDegraded: true, runtimeCheck: false };
const [ROWS, COLUMNS] = [96, 64];
const INPUT = [32, COLUMNS];
const BLOCKS = dynamic(4, { granularity: 'BLOCKWISE_32' });

const withGptq = (config = BLOCKS) => [
  rule(config),
  rule(config, { operation: 'FULLY_CONNECTED', algorithm: 'GPTQ' }),
];

/** Neighbouring columns are alike, which is what GPTQ gains from. */
function smooth(count: number, seed: number, shape = INPUT): NdArray[][] {
  const random = seededRandom(seed);
  let level = 0;
  const next = () => (level = 0.95 * level + random() - 0.5);
  return Array.from({ length: count }, () => [
    { type: 'float32', shape, data: Float32Array.from({ length: elementCount(shape) }, next) },
  ]);
}

const dense = (graph: Graph, input: number, weights: number, shape = [INPUT[0], ROWS]) =>
  graph.op('FULLY_CONNECTED', [input, weights, -1], shape);

function oneLayer(rows = ROWS, shape = INPUT) {
  const graph = new Graph(1);
  const input = graph.input(shape);
  return graph.output(dense(graph, input, graph.random([rows, shape[1]]), [shape[0], rows]));
}

/** The first output's SNR on the official runtime, with GPTQ and without, and both files. */
async function compare(
  model: Uint8Array,
  unseen: NdArray[],
  options: QuantizeOptions,
  config = BLOCKS,
) {
  const run = async (file: Uint8Array) =>
    (await judge('litert.run', { model: file, samples: [unseen] }))[0][0].data;
  const [rounded, fitted] = [
    (await quantize(model, { ...PLAIN, ...options, recipe: [rule(config)] })).model,
    (await quantize(model, { ...PLAIN, ...options, recipe: withGptq(config) })).model,
  ];
  const exact = await run(model);
  const gainDb = snrDb(exact, await run(fitted)) - snrDb(exact, await run(rounded));
  return { gainDb, rounded, fitted };
}

describe('GPTQ from samples', () => {
  const calibration = smooth(16, 1);
  const [unseen] = smooth(1, 2);

  test.each([
    ['blocks', BLOCKS],
    ['channels', dynamic(4)],
    ['one scale', dynamic(4, { granularity: 'TENSORWISE' })],
    ['zero points', weightOnly(4, { symmetric: false })],
    ['int16 activations', staticRange(4, 16)],
  ])('gains with %s', async (_name, config) => {
    const { gainDb } = await compare(await oneLayer().build(), unseen, { calibration }, config);
    expect(gainDb).toBeGreaterThan(4);
  });

  test('gains as much as from saved Hessians', async () => {
    const model = await oneLayer().build();
    const { statistics } = await calibrate(model, calibration, { recipe: withGptq() });
    const saved = await compare(model, unseen, { statistics });
    expect(saved.gainDb).toBeGreaterThan(4);
    expect((await compare(model, unseen, { calibration })).gainDb).toBeGreaterThan(
      saved.gainDb - 0.5,
    );
  });

  test('saves every value of a Hessian whose text takes several pieces', async () => {
    const shape = [1, 704];
    const [sample] = smooth(1, 3, shape);
    const model = await oneLayer(8, shape).build();
    const { statistics } = await calibrate(model, [sample], { recipe: withGptq() });
    const [hessian] = Object.values(statistics.model_qsvs).flatMap((one) =>
      one.hessian ? [one.hessian] : [],
    );
    const row = [...(sample[0].data as Float32Array)];
    const isRight = (value: number, i: number, j: number) =>
      Math.fround(value) === Math.fround(2 * row[i] * row[j]);
    expect(
      hessian.map((line, i) => line.filter((value, j) => isRight(value, i, j)).length),
    ).toEqual(Array(704).fill(704));
  });

  test('stores a tied embedding once', async () => {
    const graph = oneLayer();
    const ids = graph.input([4], { type: 'int32' });
    graph.output(graph.op('EMBEDDING_LOOKUP', [ids, 1], [4, COLUMNS]));
    const tokens: NdArray = { type: 'int32', shape: [4], data: Int32Array.of(0, 7, 50, 95) };
    const { gainDb, rounded, fitted } = await compare(await graph.build(), [...unseen, tokens], {
      calibration: calibration.map((sample) => [...sample, tokens]),
    });
    expect(gainDb).toBeGreaterThan(3);
    expect(fitted.length).toBeLessThanOrEqual(rounded.length);
  });

  test('fits a weight once for the readers in all signatures', async () => {
    const weights = randomArray([ROWS, COLUMNS], seededRandom(3), -1, 1).data;
    const keys = ['first', 'second'];
    const model = await buildModel({
      buffers: [new Uint8Array(), new Uint8Array(weights.buffer)],
      subgraphs: keys.map((key) => {
        const graph = new Graph(1, key);
        const input = graph.input(INPUT);
        return graph.output(
          dense(graph, input, graph.tensor({ shape: [ROWS, COLUMNS], buffer: 1 })),
        ).subgraph;
      }),
      signatures: keys.map((key, subgraph) => ({
        ...{ key, subgraph },
        inputs: [{ name: 'x', tensor: 0 }],
        outputs: [{ name: 'y', tensor: 2 }],
      })),
    });
    // Only the second signature meets inputs that GPTQ can gain from.
    const first = [[randomArray(INPUT, seededRandom(4), -0.01, 0.01) as NdArray]];
    const { gainDb, rounded, fitted } = await compare(model, unseen, {
      calibration: { first, second: calibration },
    });
    expect(gainDb).toBeGreaterThan(4);
    expect(fitted.length).toBeLessThanOrEqual(rounded.length);
    const { subgraphs } = await describeModel(fitted);
    expect(
      subgraphs.map(({ tensors }) => tensors.filter(({ type }) => type === 'int4').length),
    ).toEqual([1, 1]);
  });

  test('reaches a layer in another subgraph', async () => {
    const main = new Graph(2, 'main');
    const input = main.input(INPUT);
    const yes = main.constant([1], [1], { type: 'bool' });
    main.output(
      main.op('IF', [yes, input], [INPUT[0], ROWS], {
        then_subgraph_index: 1,
        else_subgraph_index: 1,
      }),
    );
    const model = await buildModel({ subgraphs: [main.subgraph, oneLayer().subgraph] });
    expect((await compare(model, unseen, { calibration })).gainDb).toBeGreaterThan(4);
  });

  test('takes more than 4,096 inputs', async () => {
    const shape = [128, 4128];
    const options = { calibration: smooth(4, 1, shape), jobs: 1 };
    const { gainDb } = await compare(
      await oneLayer(8, shape).build(),
      smooth(1, 2, shape)[0],
      options,
    );
    expect(gainDb).toBeGreaterThan(2);
  });
});

describe('several threads', () => {
  const calibration = samplesOf(20, 1);
  const STATIC = { ...PLAIN, recipe: 'static_wi8_ai8', calibration };

  test.each<[string, QuantizeOptions]>([
    ['the best effort', { effort: 'best' }],
    ['a goal', { minSnr: 25 }],
    ['a tuned goal under a time budget', { minSnr: 25, effort: 'best', timeBudget: 3600 }],
    ['GPTQ', { recipe: withGptq(dynamic(4)) }],
    ['auto', { recipe: 'auto', holdout: 'auto' }],
  ])('give the bytes and the report of one under %s', async (_name, options) => {
    const model = await unevenChain();
    const alone = await quantize(model, { ...STATIC, ...options, jobs: 1 });
    expect(await quantize(model, { ...STATIC, ...options, jobs: 3 })).toEqual(alone);
  });

  test.each([2, 3])('%i fit a wide layer as one does', async (jobs) => {
    const shape = [48, 256];
    const graph = new Graph(1);
    const hidden = dense(graph, graph.input(shape), graph.random([256, 256]), shape);
    const model = await graph
      .output(dense(graph, hidden, graph.random([64, 256]), [48, 64]))
      .build();
    const options = {
      ...STATIC,
      calibration: smooth(16, 1, shape),
      effort: 'best' as const,
      without: ['equalization' as const],
    };
    const alone = await quantize(model, { ...options, jobs: 1 });
    expect(alone.report.search!.trials.some(({ methods }) => methods.includes('refit'))).toBe(true);
    expect(await quantize(model, { ...options, jobs })).toEqual(alone);
  });

  test('fail as one does', async () => {
    const failure = async (jobs: number) =>
      quantize(await unevenChain(), { ...STATIC, maxBytes: 100, jobs }).catch((error) => error);
    const alone = await failure(1);
    expect(alone.kind).toBe('goal-not-met');
    expect((await failure(2)).message).toBe(alone.message);
  });

  test('name the first bad sample, whichever of them meets it', async () => {
    const validation = samplesOf(6, 2);
    for (const at of [2, 3]) validation[at][0].data[0] = NaN;
    const failure = async (jobs: number) =>
      quantize(await unevenChain(), { ...STATIC, effort: 'best', validation, jobs }).catch(
        (error) => error,
      );
    const alone = await failure(1);
    expect(alone.kind).toBe('bad-data');
    expect((await failure(2)).message).toBe(alone.message);
  });

  test('can be cancelled', async () => {
    const controller = new AbortController();
    const job = quantize(await unevenChain(), {
      ...{ ...STATIC, effort: 'best', jobs: 2, signal: controller.signal },
      onProgress: ({ stage }) => stage === 'search' && controller.abort(),
    });
    await expect(job).rejects.toMatchObject({ name: 'AbortError' });
  });
});
