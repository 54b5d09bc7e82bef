// The verdict: each output in its own terms, on samples that nothing was fitted to.
import {
  type BitpressError,
  calibrate,
  compress,
  heldOutIndices,
  mergeStatistics,
  type Metric,
  type MetricSample,
  type NdArray,
  quantize,
  type Report,
  validate,
} from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { outputsOnLiteRt } from '../../support/quantizing.js';
import { samplesOf } from '../accuracy/networks.js';
import {
  accumulator,
  bestOf,
  chosen,
  classifier,
  embedder,
  perceptron,
  ROW,
  unlikeUnits,
} from './models.js';

const calibration = samplesOf(64, 1, ROW);
const STATIC = { recipe: 'static_wi8_ai8', calibration };
const COARSE = { recipe: 'dynamic_wi2c_afp32', calibration };

const refusalOf = (job: Promise<unknown>) =>
  job.then(
    () => expect.unreachable('It was not refused'),
    (error) => error as BitpressError & { report: Report },
  );

test.for([
  ['classes', classifier],
  ['classes', () => perceptron(10, () => 6)],
  ['embedding', embedder],
  ['values', unlikeUnits],
] as const)('an output of %s is known by its values', async ([kind, make]) => {
  const { report } = await quantize(await make(), { recipe: 'dynamic_wi8_afp32', calibration });
  expect(report.verdict).toMatchObject({ status: 'pass', outputs: [{ kind, passed: true }] });
});

test('agreement and softmax KL are those of the official runtime', async () => {
  const source = await perceptron(10, () => 6);
  const { model } = await quantize(source, { recipe: 'weight_only_wi4_afp32' });
  const [[expected], [actual]] = await Promise.all(
    [source, model].map((one) => outputsOnLiteRt(one, calibration)),
  );
  const softmaxAt = (all: number[], sample: number) => {
    const powers = all.slice(10 * sample, 10 * sample + 10).map(Math.exp);
    return powers.map((power) => power / powers.reduce((sum, one) => sum + one));
  };
  let [divergence, agreements] = [0, 0];
  for (const sample of calibration.keys()) {
    const [p, q] = [softmaxAt(expected, sample), softmaxAt(actual, sample)];
    divergence += p.reduce((sum, one, at) => sum + one * Math.log(one / q[at]), 0);
    agreements += Number(p.indexOf(Math.max(...p)) === q.indexOf(Math.max(...q)));
  }
  const [output] = (await validate(source, model, calibration)).verdict.outputs;
  expect(output.softmaxKl).toBeCloseTo(divergence / 64, 4);
  expect(output.agreement).toBe(agreements / 64);
});

test('a high SNR does not hide a column that is lost', async () => {
  const { report } = await refusalOf(quantize(await unlikeUnits(), STATIC));
  expect(report.validation!.snrDb).toBeGreaterThan(30);
  expect(report.verdict.outputs[0].columnSnrDb).toBeLessThan(1);
});

test('a refusal names a recipe that passes, and can be overruled', async () => {
  const source = await classifier();
  const { kind, message, report } = await refusalOf(quantize(source, COARSE));
  expect(kind).toBe('degraded');
  expect(message).toContain(`--recipe ${report.passingRecipe} passes`);
  expect(message).toContain('--allow-degraded');
  const mended = await quantize(source, { calibration, recipe: report.passingRecipe });
  expect(mended.report.verdict.status).toBe('pass');
  const allowed = await quantize(source, { ...COARSE, allowDegraded: true });
  expect(allowed.report.verdict).toEqual(report.verdict);
});

test('held-out samples shape nothing, and validate gives the same verdict', async () => {
  const source = await classifier();
  const heldOut = heldOutIndices(64);
  const { model, report } = await quantize(source, STATIC);
  const rest = calibration.filter((_, index) => !heldOut.includes(index));
  const without = await quantize(source, { ...STATIC, calibration: rest, holdout: 0 });
  expect(Buffer.compare(model, without.model)).toBe(0);
  expect(without.report.verdict).toMatchObject({ status: 'unproven', basis: 'calibration' });
  expect(heldOut).toEqual(expect.arrayContaining(report.verdict.worstSamples));
  const again = await validate(source, model, calibration, { holdout: 'auto', jobs: 2 });
  expect(again.verdict.summary).toBe(report.verdict.summary);
  expect(again.verdict.worstSamples).toEqual(report.verdict.worstSamples);
});

test.for([0.1, 0.25, 0.5])('a share of %d draws every class of a cycle', (holdout) => {
  const indices = heldOutIndices(1000, { holdout });
  expect(indices).toHaveLength(1000 * holdout);
  const counts = Array.from({ length: 10 }, (_, label) =>
    indices.filter((at) => at % 10 === label),
  );
  expect(Math.min(...counts.map(({ length }) => length))).toBeGreaterThan(70 * holdout);
});

test.for([
  [1, 'unproven'],
  [20, 'unproven'],
  [32, 'pass'],
] as const)('%d samples are %s', async ([count, status]) => {
  const options = { recipe: 'static_wi8_ai8', calibration: samplesOf(count, 1, ROW) };
  expect((await quantize(await classifier(), options)).report.verdict.status).toBe(status);
});

test('random samples never pass, nor do statistics that hold any', async () => {
  const source = await classifier();
  const random = { random: 64 };
  const { model, report } = await quantize(source, { ...STATIC, calibration: random });
  expect(report.verdict).toMatchObject({ status: 'unproven', basis: 'random' });
  expect((await validate(source, model, random)).verdict.status).toBe('unproven');

  const runs = await Promise.all([calibration, random].map((data) => calibrate(source, data)));
  const statistics = await mergeStatistics(runs.map((run) => run.statistics));
  const saved = (await quantize(source, { recipe: STATIC.recipe, statistics })).report;
  expect(saved.verdict.status).toBe('unproven');
  expect(saved.warnings.map(({ code }) => code)).toContain('random-statistics');
});

test('the reference is the file as it was opened', async () => {
  const dynamic = await quantize(await classifier(), { recipe: 'dynamic_wi8_afp32' });
  const { model, report } = await quantize(dynamic.model, STATIC);
  const again = await validate(dynamic.model, model, calibration, { holdout: 'auto' });
  expect(report.validation!.snrDb).toBeCloseTo(again.snrDb, 6);
});

test('variables are calibrated and judged both reset and carried, unless told which', async () => {
  const source = await accumulator();
  const reset = await quantize(source, { ...STATIC, keepState: false });
  expect(reset.report.verdict).toMatchObject({ status: 'pass', state: 'reset' });
  const { verdict } = await validate(source, reset.model, calibration);
  expect(verdict).toMatchObject({ status: 'fail', state: 'both' });
  expect(verdict.summary).toContain('with the state carried');

  const both = await quantize(source, STATIC);
  expect(both.report.verdict).toMatchObject({ status: 'pass', state: 'both' });
  const carried = await validate(source, both.model, calibration, { keepState: true });
  expect(carried.verdict).toMatchObject({ status: 'pass', state: 'carried' });
});

test('a state output is not judged, and does not excuse a useless one', async () => {
  const source = await perceptron(
    8,
    () => 1,
    (net, last) => {
      const state = net.graph.input([1, 8], { name: 'state' });
      net.graph.output(net.graph.op('TANH', [state], { shape: [1, 8], name: 'next' }));
      return last;
    },
  );
  const links = [{ output: 'next', input: 'state' }];
  const data = calibration.map(([row]) => ({ input_0: row }));
  const { report } = await refusalOf(quantize(source, { ...COARSE, calibration: data, links }));
  expect(report.verdict.outputs).toMatchObject([{ kind: 'state' }, { passed: false }]);
});

test('a bound on the accuracy holds for the labels, and may be looser than the default', async () => {
  const source = await classifier();
  const validation = samplesOf(400, 3, ROW);
  const predictions = async (model: Uint8Array) =>
    ((await judge('litert.run', { model, samples: validation })) as NdArray[][]).map(([scores]) =>
      bestOf(scores),
    );
  const labels = await predictions(source);
  const options = { recipe: 'weight_only_wi4_afp32', validation, labels };
  const { model } = await quantize(source, { ...options, allowDegraded: true });
  const lost = (await predictions(model)).filter((label, at) => label !== labels[at]).length / 4;
  expect(lost).toBeGreaterThan(3);

  await refusalOf(quantize(source, options));
  await refusalOf(quantize(source, { ...options, maxAccuracyDrop: lost - 0.25 }));
  const { report } = await quantize(source, { ...options, maxAccuracyDrop: lost });
  expect(report.verdict.status).toBe('pass');
  await expect(quantize(source, { maxAccuracyDrop: 1 })).rejects.toMatchObject({
    kind: 'bad-argument',
  });
});

/** The share of values within a tolerance of the original's. */
const closeShare = (tolerance: number) => (samples: MetricSample[]) => {
  const gaps = samples.flatMap(({ outputs: [found], reference: [expected] }) =>
    Array.from(found.data, (value, at) => Math.abs(value - expected.data[at])),
  );
  return gaps.filter((gap) => gap <= tolerance).length / gaps.length;
};

test('a metric steers the choice, and has the last word in every verdict', async () => {
  const source = await perceptron(32);
  const loose = await quantize(source, { calibration, metric: closeShare(0.5) });
  expect(chosen(loose.report)).toBe('dynamic');
  const metric = closeShare(0.002);
  const strict = await quantize(source, { calibration, metric });
  expect(chosen(strict.report)).toBe('float16');
  expect(strict.report.verdict).toMatchObject({ status: 'pass', metric: { reference: 1 } });

  expect((await validate(source, loose.model, calibration, { metric })).verdict.status).toBe(
    'fail',
  );
  expect((await refusalOf(quantize(source, { ...STATIC, metric }))).message).toContain(
    'the metric',
  );
  await refusalOf(quantize(await unlikeUnits(), STATIC));
  await quantize(await unlikeUnits(), { ...STATIC, metric: closeShare(1e4) });
});

test("a metric gets each sample's inputs, in the order of the data, and nothing is searched twice", async () => {
  const source = await perceptron(32);
  const seen: MetricSample[][] = [];
  const searchSteps = async (metric?: Metric) => {
    const stages: string[] = [];
    const onProgress = ({ stage }: { stage: string }) => void stages.push(stage);
    await quantize(source, { ...STATIC, effort: 'best', metric, onProgress });
    return stages.filter((stage, at) => stage === 'search' && stages[at - 1] !== stage).length;
  };
  expect(await searchSteps((samples) => seen.push(samples) && 1)).toBe(await searchSteps());
  const indices = seen[0].map(({ index }) => index);
  expect(indices).toEqual([...indices].sort((a, b) => a - b));
  expect(seen[0].map(({ inputs }) => inputs)).toEqual(indices.map((index) => calibration[index]));
});

test('a refusal of the default gives the remedy, and then one indented line a candidate', async () => {
  const job = quantize(await perceptron(32), { calibration, metric: closeShare(1e-9) });
  expect((await refusalOf(job)).message).toMatch(/^.*--allow-degraded\)\.(\n {2}[\w-]+: .+){3,}$/);
});

test('compress holds samples out, and refuses by the same verdict', async () => {
  const model = await perceptron(32);
  const { report } = await compress(model, { bits: 6, calibration });
  expect(report.verdict).toMatchObject({ status: 'pass', basis: 'held-out', samples: 16 });
  const refusal = await refusalOf(compress(model, { bits: 1, calibration }));
  expect(refusal).toMatchObject({ kind: 'degraded', report: { verdict: { status: 'fail' } } });
  const metric = closeShare(1e-4);
  expect((await refusalOf(compress(model, { bits: 6, calibration, metric }))).message).toContain(
    'the metric',
  );
});
