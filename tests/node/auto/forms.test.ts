// The forms and searches that keep a result fast and small, judged on the official runtime.
import { type BitpressError, buildModel, describeModel, quantize, type Report } from 'bitpress';
import { expect, test } from 'vitest';
import { seededRandom } from '../../support/arrays.mjs';
import { expectRefusal } from '../../support/data.js';
import { Graph } from '../../support/models.js';
import { outputsOnLiteRt, worstSnrDb } from '../../support/quantizing.js';
import { chain, IMAGE, judgedSnrDb, Network, samplesOf } from '../accuracy/networks.js';
import { perceptron, precisionsByName, ROW } from './models.js';

const opsOf = async (model: Uint8Array, subgraph = 0) =>
  (await describeModel(model)).subgraphs[subgraph].operators!.map(({ op }) => op);

/** One pixel is a thousand times the others, so that one scale for the picture would lose them. */
function pointwiseNetwork() {
  const net = new Network();
  const wide = [1, 8, 8, 64];
  const first = net.conv(net.graph.input(IMAGE), [64, 3, 3, 3], wide, { activation: 'RELU' });
  const gains = (gain: number) =>
    net.graph.constant(
      [1, 8, 8, 1],
      Array.from({ length: 64 }, (_, at) => (at === 0 ? gain : 1)),
    );
  let x = net.graph.op('MUL', [first, gains(1000)], wide);
  x = net.conv(x, [128, 1, 1, 64], [1, 8, 8, 128], { activation: 'RELU', name: 'expand' });
  x = net.conv(x, [64, 1, 1, 128], wide, { name: 'project' });
  return net.build(net.graph.op('MUL', [x, gains(0.001)], wide));
}

test('a 1x1 convolution is dynamic with a scale for each pixel, and its recipe says so', async () => {
  const source = await pointwiseNetwork();
  const unseen = samplesOf(8, 2);
  const { model, report } = await quantize(source);
  expect(precisionsByName(report)).toMatchObject({ expand: 'dynamic', project: 'dynamic' });
  expect((await opsOf(model)).filter((op) => op === 'FULLY_CONNECTED')).toHaveLength(2);
  expect(report.slowOps).toEqual([]);
  const worstDb = async (result: Uint8Array) => {
    const expected = await outputsOnLiteRt(source, unseen, 'builtin');
    const found = (['xnnpack', 'builtin'] as const).map((kernels) =>
      outputsOnLiteRt(result, unseen, kernels),
    );
    return Math.min(...(await Promise.all(found)).map((own) => worstSnrDb(expected, own)));
  };
  expect(await worstDb(model)).toBeGreaterThan(30);
  expect(Buffer.compare((await quantize(source, { recipe: report.recipe })).model, model)).toBe(0);

  const plain = await quantize(source, { recipe: 'dynamic_wi8_afp32', allowDegraded: true });
  expect(await worstDb(plain.model)).toBeLessThan(10);
  const old = await quantize(source, { target: { oldestRuntimeVersion: '2.14.0' } });
  expect(await opsOf(old.model)).not.toContain('FULLY_CONNECTED');
});

test('a 1x1 convolution takes int4 weights in blocks too', async () => {
  const source = await pointwiseNetwork();
  const inForm = async (granularity: 'BLOCKWISE_32' | 'CHANNELWISE') => {
    const weight_tensor_config = { num_bits: 4, granularity, algorithm_params: { per_pixel: 1 } };
    const op_config = { weight_tensor_config, compute_precision: 'INTEGER' } as const;
    const rule = { operation: 'CONV_2D', algorithm_key: 'min_max_uniform_quantize' } as const;
    return quantize(source, { recipe: [{ ...rule, regex: 'expand|project', op_config }] });
  };
  const [blocks, rows] = [await inForm('BLOCKWISE_32'), await inForm('CHANNELWISE')];
  expect(blocks.report.layers.flatMap(({ weights }) => weights?.blockSize ?? [])).toEqual([32, 32]);
  expect(blocks.report.slowOps).toEqual([]);
  const unseen = samplesOf(8, 2);
  const expected = await outputsOnLiteRt(source, unseen, 'builtin');
  for (const kernels of ['xnnpack', 'builtin'] as const) {
    const found = worstSnrDb(expected, await outputsOnLiteRt(blocks.model, unseen, kernels));
    expect(found).toBeGreaterThan((await judgedSnrDb(source, rows.model, unseen))[0] - 1);
  }
});

test.for(['RELU', 'RELU6', 'RELU_N1_TO_1'])('a lone int8 %s stays on XNNPACK', async (clamp) => {
  const net = new Network();
  const x = net.dense(net.graph.input(ROW), [64, 64], { rows: () => 8 });
  const source = await net.build(net.graph.op('ADD', [net.graph.op(clamp, [x], ROW), x], ROW));
  const options = { recipe: 'static_wi8_ai8', calibration: samplesOf(64, 1, ROW) };
  const { model, report } = await quantize(source, options);
  expect(report.slowOps).toEqual([]);
  expect(await opsOf(model)).toEqual(['FULLY_CONNECTED', 'ADD', 'ADD']);
  expect((await judgedSnrDb(source, model, samplesOf(16, 2, ROW)))[0]).toBeGreaterThan(28);
  const forNpu = await quantize(source, { ...options, target: { integerOnly: true } });
  expect(await opsOf(forNpu.model)).toContain(clamp);
});

test('an int8 product of two activations stays on XNNPACK, with no conversion', async () => {
  const net = new Network();
  const input = net.graph.input(ROW);
  const square = (activation?: 'RELU') => {
    const row = net.dense(input, [64, 64], { activation });
    return net.graph.op('RESHAPE', [row, net.graph.constant([3], [1, 8, 8], COUNT)], [1, 8, 8]);
  };
  const source = await net.build(
    net.graph.op('BATCH_MATMUL', [square(), square('RELU')], [1, 8, 8]),
  );
  const calibration = samplesOf(64, 1, ROW);
  const { model, report } = await quantize(source, { recipe: 'static_wi8_ai8', calibration });
  expect(report).toMatchObject({ slowOps: [], conversions: 0 });
  expect((await judgedSnrDb(source, model, samplesOf(16, 2, ROW)))[0]).toBeGreaterThan(25);
});

test('the default passes over a form that should be slow, and says so', async () => {
  // The int8 kernels of LiteRT.js compute 16 channels at a time, however few a layer has.
  const net = new Network();
  const shape = [1, 32, 32, 4];
  let x = net.conv(net.graph.input([1, 32, 32, 3]), [4, 3, 3, 3], shape);
  for (let layer = 0; layer < 3; layer++)
    x = net.conv(net.graph.op('ABS', [x], shape), [4, 7, 7, 4], shape);
  const calibration = samplesOf(64, 1, [1, 32, 32, 3]);
  const { report } = await quantize(await net.build(x), { calibration });
  expect(report.auto!.candidates[0]).toMatchObject({
    name: 'static',
    chosen: false,
    finding: expect.stringMatching(/should run at only 0\.\d+ times .* on LiteRT\.js/),
  });
  expect(report.expectedSpeed!.webAssembly).toBeGreaterThan(0.85);
});

test('a float16 convolution reads its bias as float16 too', async () => {
  const { model } = await quantize(await chain(), { recipe: 'float16' });
  const [{ operators = [], tensors }] = (await describeModel(model)).subgraphs;
  const storedType = (tensor: number) =>
    tensors[operators.find(({ outputs }) => outputs?.[0] === tensor)?.inputs?.[0] as number]?.type;
  const biases = operators
    .filter(({ op }) => op === 'CONV_2D')
    .map(({ inputs }) => inputs![2] as number);
  expect(biases.map(storedType)).toEqual(['float16', 'float16', 'float16']);
});

const WEIGHTS = [64, 64];
const COUNT = { type: 'int32' as const };
const FLAG = { shape: [1], type: 'bool' as const };

function branchWithPassedWeights() {
  const [main, taken, other] = [1, 2, 3].map((seed) => new Graph(seed, `${seed}_`));
  const x = main.input(ROW);
  const sum = main.op('SUM', [x, main.constant([1], [1], COUNT)], [1]);
  const operands = [
    main.op('GREATER', [sum, main.constant([1], [0])], FLAG),
    x,
    main.random(WEIGHTS),
  ];
  main.output(main.op('IF', operands, ROW, { then_subgraph_index: 1, else_subgraph_index: 2 }));
  taken.output(taken.op('FULLY_CONNECTED', [taken.input(ROW), taken.input(WEIGHTS), null], ROW));
  other.output(other.op('NEG', [other.input(ROW)], ROW)).input(WEIGHTS);
  return buildModel({ subgraphs: [main, taken, other].map(({ subgraph }) => subgraph) });
}

function loopWithPassedWeights() {
  const [main, condition, body] = [1, 2, 3].map((seed) => new Graph(seed, `${seed}_`));
  const portsOf = (graph: Graph) => [
    graph.input([1], COUNT),
    graph.input(WEIGHTS),
    graph.input(ROW),
  ];
  const operands = [main.constant([1], [0], COUNT), main.random(WEIGHTS, {}, 0.2), main.input(ROW)];
  const results = [{ shape: [1], ...COUNT }, WEIGHTS, ROW];
  main.output(
    main.ops('WHILE', operands, results, { cond_subgraph_index: 1, body_subgraph_index: 2 })[2],
  );
  condition.output(
    condition.op('LESS', [portsOf(condition)[0], condition.constant([1], [3], COUNT)], FLAG),
  );
  const [count, weights, x] = portsOf(body);
  const next = body.op('ADD', [count, body.constant([1], [1], COUNT)], results[0]);
  body.output(next, weights, body.op('FULLY_CONNECTED', [x, weights, null], ROW));
  return buildModel({ subgraphs: [main, condition, body].map(({ subgraph }) => subgraph) });
}

test.for([
  ['a branch', branchWithPassedWeights],
  ['a loop', loopWithPassedWeights],
] as const)('weights that are passed into %s are quantized', async ([, make]) => {
  const source = await make();
  const { model } = await quantize(source);
  expect(model.length).toBeLessThan(0.4 * source.length);
  expect((await judgedSnrDb(source, model, samplesOf(16, 2, ROW)))[0]).toBeGreaterThan(30);
});

test('`best` fits the layers in a loop too', async () => {
  const source = await loopWithPassedWeights();
  // The columns move together, which is what lets GPTQ make up for its rounding.
  const related = (seed: number) =>
    samplesOf(64, seed, ROW).map(([row]) => {
      const data = row.data as Float32Array;
      return [{ ...row, data: data.map((value, at) => data[at % 4] + 0.05 * value) }];
    });
  const options = { recipe: 'dynamic_wi4_afp32', calibration: related(1), allowDegraded: true };
  const snrOf = async (more: object) =>
    (
      await judgedSnrDb(source, (await quantize(source, { ...options, ...more })).model, related(2))
    )[0];
  expect(await snrOf({ effort: 'best' })).toBeGreaterThan((await snrOf({})) + 3);
});

test('for TFLite Micro, a branch that few samples take stays in float', async () => {
  const source = await branchWithPassedWeights();
  const layerWhenTakenBy = async (every: number) => {
    const calibration = samplesOf(200, 1, ROW).map(([row], index) => {
      const shift = index % every === 0 ? 0.5 : -0.5;
      return [{ ...row, data: (row.data as Float32Array).map((value) => value + shift) }];
    });
    const { layers } = (await quantize(source, { calibration, target: 'micro' })).report;
    return layers.find(({ op }) => op === 'FULLY_CONNECTED')?.precision;
  };
  expect(await layerWhenTakenBy(3)).toBe('int8');
  expect(await layerWhenTakenBy(67)).toBe('float32');
});

const PLAIN = [
  'dynamic_wi4b32_afp32',
  'dynamic_wi4b64_afp32',
  'dynamic_wi4_afp32',
  'dynamic_wi8_afp32',
];

test.for([1, 2, 3, 4])(
  'no built-in recipe that fits is better than the search for a size, seed %d',
  async (seed) => {
    const random = seededRandom(seed);
    const net = new Network(new Graph(seed));
    let [x, width] = [net.graph.input(ROW), 64];
    for (let layer = 0; layer < 3; layer++) {
      const rows = 64 * (1 + Math.floor(3 * random()));
      // Columns of unlike size are what blocks are good at.
      const columns = (column: number) => (column < 32 ? 1 + 4 * seed : 1);
      [x, width] = [
        net.dense(x, [rows, width], { columns, activation: layer < 2 ? 'RELU' : 'NONE' }),
        rows,
      ];
    }
    const source = await net.build(x);
    const [calibration, unseen] = [1, 2].map((own) => samplesOf(64, own, ROW));
    const plain = await Promise.all(
      PLAIN.map(async (recipe) => (await quantize(source, { recipe })).model),
    );
    const maxBytes = Math.ceil(plain[seed - 1].length * (1 + 0.02 * random()));
    const { model } = await quantize(source, { calibration, maxBytes, allowDegraded: true });
    expect(model.length).toBeLessThanOrEqual(maxBytes);
    const [found] = await judgedSnrDb(source, model, unseen);
    for (const other of plain.filter(({ length }) => length <= maxBytes)) {
      expect(found).toBeGreaterThan((await judgedSnrDb(source, other, unseen))[0] - 0.5);
    }
  },
);

test('a goal that is missed still has a report, of the nearest model', async () => {
  const job = quantize(await perceptron(32), {
    calibration: samplesOf(64, 1, ROW),
    maxBytes: 1000,
    allowDegraded: true,
  });
  const error = (await job.catch((own) => own)) as BitpressError & { report: Report };
  expect(error.kind).toBe('goal-not-met');
  expect(error.message).toContain(`The smallest takes ${error.report.bytes} bytes`);
});

/** No range in int8 holds both what the layer 'offset' adds and what the layers after it need. */
function offsetNetwork() {
  const net = new Network();
  const wide = [1, 8, 8, 32];
  let x = net.conv(net.graph.input(IMAGE), [32, 3, 3, 3], wide, { name: 'first' });
  const pattern = Array.from({ length: 64 }, (_, at) => 500 * Math.sin(at));
  x = net.graph.op('ADD', [x, net.graph.constant([1, 8, 8, 1], pattern)], {
    shape: wide,
    name: 'offset',
  });
  x = net.graph.op('SUB', [x, net.graph.constant([1, 8, 8, 1], pattern)], wide);
  for (const name of ['second', 'third'])
    x = net.conv(x, [32, 3, 3, 32], wide, { name, activation: 'RELU' });
  return net.build(net.conv(x, [8, 3, 3, 32], [1, 8, 8, 8], { name: 'last' }));
}

test('widening rescues a result that is all noise, keeps the rest in int8, and can be repeated', async () => {
  const source = await offsetNetwork();
  const options = { recipe: 'static_wi8_ai8', calibration: samplesOf(64, 1) };
  await expectRefusal(quantize(source, options), 'degraded', /--widen/);
  const { model, report } = await quantize(source, { ...options, widen: true });
  expect(report.verdict.status).toBe('pass');
  expect(precisionsByName(report)).toMatchObject({
    offset: 'float32',
    second: 'int8',
    third: 'int8',
  });
  expect((await judgedSnrDb(source, model, samplesOf(16, 2)))[0]).toBeGreaterThan(24);
  const again = await quantize(source, { ...options, recipe: report.recipe, effort: 'best' });
  expect(Buffer.compare(again.model, model)).toBe(0);
  await expectRefusal(
    quantize(source, { calibration: options.calibration, widen: true }),
    'bad-argument',
    /name one/,
  );
});

test('under the default, no op is left in float for a rule that the user never wrote', async () => {
  const { layers } = (await quantize(await pointwiseNetwork())).report;
  const reasons = layers.flatMap(({ reason }) => reason ?? []);
  expect(reasons.length).toBeGreaterThan(0);
  expect(reasons.join()).not.toMatch(/rule \d/);
});
