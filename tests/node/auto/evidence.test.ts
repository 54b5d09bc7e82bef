// Samples that prove little, and parts of a model that no sample reaches.
import { buildModel, describeModel, type NdArray, quantize, validate } from 'bitpress';
import { expect, test } from 'vitest';
import { codesOf, expectRefusal } from '../../support/data.js';
import { decoder, tokenWindows } from '../../support/language-models.js';
import { Graph } from '../../support/models.js';
import { outputsOnLiteRt } from '../../support/quantizing.js';
import { chain, judgedSnrDb, Network, samplesOf } from '../accuracy/networks.js';
import { chosen, classifier, perceptron, precisionsByName, ROW } from './models.js';

type Samples = NdArray[][];

const mapped = (samples: Samples, change: (value: number, at: number) => number): Samples =>
  samples.map(([array]) => [{ ...array, data: (array.data as Float32Array).map(change) }]);

const rows = samplesOf(64, 1, ROW);
const STATIC = { recipe: 'static_wi8_ai8' };

test('copies and near-copies count once, and lie on one side of the split', async () => {
  const source = await classifier();
  const again = mapped(rows, (value, at) => value + 0.002 * Math.sin(at));
  const plain = await quantize(source, { ...STATIC, calibration: rows });
  const doubled = await quantize(source, { ...STATIC, calibration: [...rows, ...rows] });
  expect(Buffer.compare(doubled.model, plain.model)).toBe(0);
  for (const calibration of [[...rows, ...again], rows.flatMap((row) => [row, row, row])]) {
    expect((await quantize(source, { ...STATIC, calibration })).report.verdict.samples).toBe(16);
  }
  const few = Array.from({ length: 100 }, (_, at) => rows[at % 10]);
  expect((await validate(source, plain.model, few)).verdict).toMatchObject({
    status: 'unproven',
    samples: 10,
  });
});

test('samples that were fitted prove nothing under another name, nor from an iterable', async () => {
  const source = await classifier();
  function* twice() {
    for (const row of rows.slice(0, 20)) yield* [row, row, row, row, row, row, row, row];
  }
  for (const data of [{ calibration: rows, validation: rows }, { calibration: twice() }]) {
    const { verdict } = (await quantize(source, { ...STATIC, ...data })).report;
    expect(verdict).toMatchObject({ status: 'unproven', basis: 'calibration' });
  }
});

const SCENE = [1, 16, 16, 3];

function pictureClassifier() {
  const net = new Network();
  let x = net.conv(net.graph.input(SCENE), [32, 3, 3, 3], [1, 16, 16, 32], { activation: 'RELU' });
  x = net.conv(x, [16, 3, 3, 32], [1, 8, 8, 16], { stride: 2 });
  x = net.dense(x, [4, 1024], { rows: () => 4 });
  return net.build(net.graph.op('SOFTMAX', [x], [1, 4], { beta: 1 }));
}

const pictures = samplesOf(64, 1, SCENE);
const scene = pictures[0][0].data as Float32Array;

test.for([
  ['one scene', mapped(pictures, (value, at) => 0.3 * scene[at] + 0.03 * value)],
  ['the same answer', mapped(pictures, (value) => value / 255)],
] as const)('samples with %s give no ranges', async ([flaw, calibration]) => {
  const source = await pictureClassifier();
  expect(chosen((await quantize(source, { calibration: pictures })).report)).toMatch(/^static/);
  const { model, report } = await quantize(source, { calibration });
  expect(report.precisions.int8).toBeUndefined();
  expect(report.auto!.summary).toContain(flaw);
  expect(report.verdict).toMatchObject({
    status: 'unproven',
    summary: expect.stringContaining(flaw),
  });
  expect((await judgedSnrDb(source, model, pictures))[0]).toBeGreaterThan(25);
  await expectRefusal(
    quantize(source, { calibration, target: 'micro' }),
    'degraded',
    new RegExp(flaw),
  );
});

/** Raises an alarm once the first feature passes 0.5, which ordinary samples are far from. */
function alarm() {
  const graph = new Graph();
  const weights = Array.from({ length: 128 }, (_, at) => (at === 64 ? 20 : at === 1 ? 1 : 0));
  const operands = [
    graph.input(ROW),
    graph.constant([2, 64], weights),
    graph.constant([2], [10, 0]),
  ];
  const logits = graph.op('FULLY_CONNECTED', operands, [1, 2]);
  return graph.output(graph.op('SOFTMAX', [logits], [1, 2], { beta: 1 })).build();
}

test('a wild sample sets the ranges only if its answer depends on that', async () => {
  const source = await alarm();
  const quiet = mapped(rows, (value) => value / 500);
  const [event, glitch] = [0, 1].map((place) =>
    mapped([quiet[0]], (value, at) => (at === place ? 1 : value)),
  );

  const kept = await quantize(source, { ...STATIC, calibration: [...quiet, ...event] });
  expect(kept.report.warnings[0].message).toMatch(/^Kept sample 64/);
  const [[calm, raised]] = await outputsOnLiteRt(kept.model, event, 'xnnpack');
  expect(raised).toBeGreaterThan(calm);

  const dropped = await quantize(source, { ...STATIC, calibration: [...quiet, ...glitch] });
  expect(dropped.report.warnings[0].message).toMatch(/^Left out sample 64/);
  expect(dropped.report.inputs[0].scale).toBeLessThan(kept.report.inputs[0].scale! / 100);
  expect((await validate(source, dropped.model, [...quiet, ...event])).verdict).toMatchObject({
    status: 'fail',
    headline: expect.stringContaining('far larger than the rest'),
  });
});

/** A table whose features differ a million times in size, with weights that undo that. */
const unitOf = (column: number) => 10 ** (column % 7);

function rawUnitLayers(net: Network) {
  const columns = (column: number) => 1 / unitOf(column);
  let x = net.dense(net.graph.input(ROW, { name: 'table' }), [32, 64], { columns, name: 'raw' });
  x = net.dense(x, [256, 32], { activation: 'RELU' });
  return net.dense(x, [64, 256], { name: 'scores' });
}

test('without samples, weights that show raw units keep their layer wide', async () => {
  const net = new Network();
  const source = await net.build(rawUnitLayers(net));
  const { model, report } = await quantize(source);
  expect(precisionsByName(report).raw).toBe('float32');
  const table = mapped(rows, (value, at) => value * unitOf(at));
  expect((await judgedSnrDb(source, model, table))[0]).toBeGreaterThan(30);
  const named = await quantize(source, { recipe: 'dynamic_wi8_afp32' });
  expect(codesOf(named.report)).toContain('synthetic-collapse');
});

test('a signature without samples gets safe forms, and is named', async () => {
  const [first, second] = [new Network(new Graph(1, 'a')), new Network(new Graph(2, 'b'))];
  first.graph.output(first.dense(first.graph.input(ROW, { name: 'x' }), [256, 64], { name: 'y' }));
  second.graph.output(rawUnitLayers(second));
  const port = (name: string) => [{ name, tensor: name }];
  const source = await buildModel({
    subgraphs: [first.graph.subgraph, second.graph.subgraph],
    signatures: [
      { key: 'encode', subgraph: 0, inputs: port('x'), outputs: port('y') },
      { key: 'score', subgraph: 1, inputs: port('table'), outputs: port('scores') },
    ],
  });
  const options = { calibration: rows, signature: 'encode' };
  const { report } = await quantize(source, options);
  expect(precisionsByName(report)).toMatchObject({ raw: 'float32', scores: 'dynamic' });
  expect(report.verdict).toMatchObject({
    status: 'unproven',
    summary: expect.stringContaining("the signature 'score'"),
  });
  const named = quantize(source, { ...options, recipe: 'dynamic_wi8_afp32' });
  await expectRefusal(named, 'degraded', /'scores' has .* on synthetic inputs/);
});

/** Takes its first branch when the sum of the input is over `threshold`. */
function branching(threshold: number) {
  const main = new Graph();
  const x = main.input(ROW);
  const sum = main.op('SUM', [x, main.constant([1], [1], { type: 'int32' })], [1]);
  const isOver = main.op('GREATER', [sum, main.constant([1], [threshold])], {
    shape: [1],
    type: 'bool',
  });
  main.output(main.op('IF', [isOver, x], ROW, { then_subgraph_index: 1, else_subgraph_index: 2 }));
  const bodies = ['rare', 'usual'].map((name) => {
    const net = new Network(new Graph(1, name));
    return { ...net.graph.output(net.dense(net.graph.input(ROW), [64, 64])).subgraph, name };
  });
  return buildModel({ subgraphs: [main.subgraph, ...bodies] });
}

test('a branch that too few samples take is named', async () => {
  const calibration = samplesOf(200, 1, ROW);
  expect((await quantize(await branching(0), { calibration })).report.verdict.status).toBe('pass');
  const { report } = await quantize(await branching(100), { calibration });
  expect(report.verdict).toMatchObject({
    status: 'unproven',
    summary: expect.stringContaining("the branch 'rare'"),
  });
  expect(report.precisions.dynamic).toBeUndefined();
});

test("a decoder's prefill must leave the caches that its decode signature does", async () => {
  const description = await describeModel(await decoder());
  for (const op of description.subgraphs[0].operators!.filter(
    ({ op }) => op === 'FULLY_CONNECTED',
  )) {
    op.options = { ...op.options, fused_activation_function: 'RELU' };
  }
  const options = { calibration: tokenWindows(4, 32), recipe: 'dynamic_wi8_afp32' };
  await expectRefusal(
    quantize(await buildModel(description), options),
    'degraded',
    /Prefill of 16 tokens: .*the cache/,
  );
});

test('a named recipe is run without samples, and a model that shows nothing gets the safest form', async () => {
  const named = await quantize(await chain(), { recipe: 'weight_only_wi8_afp32' });
  expect(named.report.verdict.basis).toBe('synthetic');
  const dead = await perceptron(64, undefined, ({ graph }, last) =>
    graph.op('ADD', [last, graph.constant([], [-100])], ROW, { fused_activation_function: 'RELU' }),
  );
  const { report } = await quantize(dead, { calibration: rows });
  expect(chosen(report)).toBe('float16');
  expect(report.verdict.status).toBe('unproven');
  expect(report.verdict.outputs[0].marginDb).toBeUndefined();
});
