import { calibrate, describeModel, quantize, type NdArray, type Statistics } from 'bitpress';
import { expect, test } from 'vitest';
import { quantized } from '../../support/quantizing.js';
import { judge } from '../../support/judge.mjs';
import { chain, judgedSnrDb, Network, samplesOf } from './networks.js';

const samples = samplesOf(24, 4);

const row = (...values: number[]): NdArray[] => [
  { type: 'float32', shape: [1, values.length], data: Float32Array.from(values) },
];

function rangeOf({ model_qsvs }: Statistics, name: string) {
  const { min, max } = model_qsvs[name];
  return [min, max].flat(9) as number[];
}

/** A model of one op on an input 'x' of two values. */
function single(op: string, others: (net: Network) => number[] = () => []) {
  const net = new Network();
  const input = net.graph.input([1, 2], { name: 'x' });
  return net.build(net.graph.op(op, [input, ...others(net)], { shape: [1, 2], name: 'y' }));
}

async function recipeWith(range_method: string) {
  const { recipe } = (await quantized(chain(), { samples })).report;
  const rules = JSON.parse(JSON.stringify(recipe));
  rules[0].op_config.activation_tensor_config.algorithm_params = { range_method, percentile: 99 };
  return rules;
}

test('ranges are the extremes of the official runtime’s tensors', async () => {
  const model = await chain();
  const { statistics } = await calibrate(model, samples);
  for (const name of ['image', 'first', 'third', 'scores']) {
    const [min, max] = await judge('comparison.percentiles', {
      model,
      samples,
      name,
      percents: [0, 100],
    });
    expect(rangeOf(statistics, name)).toEqual([expect.closeTo(min, 4), expect.closeTo(max, 4)]);
  }
});

test('order, threads and resuming change no range and no histogram', async () => {
  const model = await chain();
  const run = async (some: NdArray[][], options = {}) =>
    (await calibrate(model, some, { histograms: true, ...options })).statistics;
  const whole = await run(samples, { jobs: 1 });
  expect(whole.model_qsvs.third.histogram_bins!.length).toBeGreaterThan(100);
  expect(await run(samples.toReversed(), { jobs: 2 })).toEqual(whole);
  expect(await run(samples.slice(5), { resume: await run(samples.slice(0, 5)) })).toEqual(whole);
});

test('the moving average starts at the first sample, and resumes', async () => {
  const model = await single('ABS');
  const data = [row(-1, 1), row(-3, 5), row(-2, 7)];
  const { statistics } = await calibrate(model, data, { movingAverage: 0.5 });
  expect(rangeOf(statistics, 'x')).toEqual([-2, 5]);
  const resume = (await calibrate(model, data.slice(0, 2), { movingAverage: 0.5 })).statistics;
  const resumed = await calibrate(model, data.slice(2), { movingAverage: 0.5, resume });
  expect(resumed.statistics).toEqual(statistics);
});

test('sentinels stay out of ranges', async () => {
  const model = await single('ADD', (net) => [net.graph.constant([2], [0, -3.4e38])]);
  const { statistics } = await calibrate(model, [row(1, 1), row(2, 2)]);
  expect(rangeOf(statistics, 'y')).toEqual([1, 2]);
});

test.each([0, 7, 39])('a wild value in sample %i is named, and sets no range', async (wild) => {
  // The output saturates, so the sample's answer survives being clipped.
  const model = await single('TANH');
  const data = Array.from({ length: 40 }, (_, index) =>
    row(index / 10 - 2, index === wild ? 1e6 : 255),
  );
  const named = {
    code: 'outlier-sample',
    message: expect.stringContaining(`Left out sample ${wild}`),
  };
  const { statistics, warnings } = await calibrate(model, data);
  expect(rangeOf(statistics, 'x')?.[1]).toBe(255);
  expect(warnings).toEqual([named]);
  const { report } = await quantize(model, { recipe: 'static_wi8_ai16', calibration: data });
  expect(report.inputs[0]!.scale).toBeCloseTo(255 / 32767);
  expect(report.warnings).toContainEqual(named);
});

test('the one sample that sets a range is named', async () => {
  const model = await single('ABS');
  const data = Array.from({ length: 12 }, (_, index) => row(index, index === 7 ? 1e4 : 255));
  const { warnings } = await calibrate(model, data, { jobs: 2 });
  expect(warnings).toEqual([
    {
      code: 'outlier-sample',
      message: expect.stringMatching(/input 'x' is set by sample 7\b.*passes 255/),
    },
  ]);
  expect((await calibrate(model, data.slice(0, 7))).warnings).toEqual([]);
});

test('a NaN that the model makes is traced to its op', async () => {
  const { warnings, statistics } = await calibrate(await single('LOG'), [row(1, 1), row(-1, 1)]);
  expect(warnings[0].message).toMatch(/sample 1\b.*NaN in output 'y', first written by op 0 \(LOG/);
  expect(rangeOf(statistics, 'y')).toEqual([0, 0]);
});

test('a linked state is fed back, and has one range', async () => {
  const net = new Network();
  const inputs = ['x', 'state'].map((name) => net.graph.input([1, 2], { name }));
  const model = await net.build(net.graph.op('ADD', inputs, { shape: [1, 2], name: 'next' }));
  const data = Array.from({ length: 5 }, () => [...row(1, 2), ...row(0, 0)]);
  const links = [{ output: 'next', input: 'state' }];
  const { statistics } = await calibrate(model, data, { links });
  expect([rangeOf(statistics, 'state'), rangeOf(statistics, 'next')]).toEqual([
    [0, 10],
    [0, 10],
  ]);

  const { report } = await quantize(model, {
    recipe: 'static_wi8_ai8',
    calibration: data,
    links,
    effort: 'best',
    io: 'int8',
  });
  expect(report.inputs[1].scale).toBe(report.outputs[0].scale);
});

test('the percentile method keeps that share on each side', async () => {
  const model = await chain();
  const result = await quantize(model, {
    calibration: samples,
    recipe: await recipeWith('percentile'),
    allowDegraded: true,
  });
  const { tensors } = (await describeModel(result.model)).subgraphs[0];
  const [scale] = tensors.find(({ name }) => name === 'third')!.quantization!.scales!;
  const [low, high] = await judge('comparison.percentiles', {
    model,
    samples,
    name: 'third',
    percents: [1, 99],
  });
  expect((scale * 255) / (high - low)).toBeCloseTo(1, 1);
});

test.for(['percentile', 'kl'])('the %s method survives one wild value', async (method) => {
  const model = await chain();
  const calibration = samplesOf(200, 5);
  calibration[9][0].data[100] = 300;
  const snrDb = async (recipe: string) => {
    // An iterator is read once, so its wild sample is not left out beforehand.
    const options = { calibration: calibration.values(), recipe, allowDegraded: true };
    const result = await quantize(model, options);
    return (await judgedSnrDb(model, result.model, samples))[0];
  };
  const plain = await snrDb('static_wi8_ai8');
  expect(await snrDb(JSON.stringify(await recipeWith(method)))).toBeGreaterThan(plain + 8);
});

test('a streaming op’s state is both reset and carried, unless told which', async () => {
  const net = new Network();
  const { graph } = net;
  const operands = [
    graph.input([1, 2]),
    graph.constant([1, 2], [1, 1]),
    graph.constant([1, 3], [1, 1, 1]),
    graph.constant([1], [0]),
    graph.tensor({ shape: [1, 3], isVariable: true }),
  ];
  const model = await net.build(
    graph.op('SVDF', operands, { shape: [1, 1], name: 'y' }, { rank: 1 }),
  );
  const data = Array.from({ length: 4 }, () => row(1, 1));
  expect(rangeOf((await calibrate(model, data)).statistics, 'y')).toEqual([2, 6]);
  const reset = await calibrate(model, data, { keepState: false });
  expect(rangeOf(reset.statistics, 'y')).toEqual([2, 2]);
  const kept = await calibrate(model, data, { keepState: true });
  expect(rangeOf(kept.statistics, 'y')).toEqual([2, 6]);
  expect(kept.warnings).toEqual([]);
});
