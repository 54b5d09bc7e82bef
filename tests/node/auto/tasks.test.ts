// What the graph says of an output, and the caller's word on it. tests/native/validate has the tasks.
import { compareBoxes, type NdArray, quantize, run, toNpy, validate } from 'bitpress';
import { expect, test } from 'vitest';
import { bitpress } from '../../support/command.js';
import { expectRefusal, folderWith } from '../../support/data.js';
import { judge } from '../../support/judge.mjs';
import { judgedSnrDb, Network, samplesOf } from '../accuracy/networks.js';
import { flexMap } from '../runtime/op-case.js';
import { perceptron, ROW } from './models.js';

const calibration = samplesOf(100, 1, ROW);
const ANCHORS = 64;

const bestClass = () =>
  perceptron(10, undefined, (net, last) =>
    net.graph.op(
      'ARG_MAX',
      [last, net.integers([1], [])],
      { shape: [1], type: 'int32' },
      { output_type: 'INT32' },
    ),
  );

const topTwenty = () =>
  perceptron(400, undefined, (net, last) => {
    const results = [[1, 20], { shape: [1, 20], type: 'int32' as const }];
    return net.graph.ops('TOPK_V2', [last, net.integers([20], [])], results)[1];
  });

const probabilities = () =>
  perceptron(
    6,
    () => 4,
    (net, last) => net.graph.op('LOGISTIC', [last], [1, 6]),
  );

/** Offsets and logits for each anchor, of which about one in thirty is an object. */
function detectorHeads(net: Network) {
  const { graph } = net;
  const hidden = net.dense(graph.input(ROW), [128, 64], { activation: 'RELU' });
  const head = (width: number, size: number) => {
    const shape = [1, ANCHORS, width];
    const flat = net.dense(hidden, [ANCHORS * width, 128], { rows: () => size });
    return graph.op('RESHAPE', [flat, net.integers(shape)], shape);
  };
  const logits = graph.op('ADD', [head(1, 4), graph.constant([], [-5])], [1, ANCHORS, 1]);
  return [head(4, 1), logits];
}

function splitDetector() {
  const net = new Network();
  return net.build(...detectorHeads(net));
}

function postProcessedDetector() {
  const net = new Network();
  const [offsets, logits] = detectorHeads(net);
  const scores = net.graph.op('LOGISTIC', [logits], [1, ANCHORS, 1]);
  const places = Array.from({ length: ANCHORS }, (_, at) => [at >> 3, at & 7, 0.5, 0.5]);
  const customOptions = flexMap({
    ...{ max_detections: 20, max_classes_per_detection: 1, num_classes: 1 },
    ...{ nms_score_threshold: 0.1, nms_iou_threshold: 0.5 },
    ...{ y_scale: 10, x_scale: 10, h_scale: 5, w_scale: 5 },
  });
  const outputs = net.graph.ops(
    'CUSTOM',
    [offsets, scores, net.graph.constant([ANCHORS, 4], places.flat())],
    [[1, 20, 4], [1, 20], [1, 20], [1]],
    undefined,
    { customCode: 'TFLite_Detection_PostProcess', customOptions },
  );
  return net.build(...outputs);
}

test.for([
  [['classes'], /^Gives .* of the original's .*answers/, bestClass],
  [['set'], /^Picks \d+ of the original's 500 items/, topTwenty],
  [['labels'], /^Agrees with the original on/, probabilities],
  [['derived', 'anchors'], /^Finds all \d+ of the original's detections/, splitDetector],
  [
    ['detections', 'derived', 'derived', 'derived'],
    /^Finds all \d+ of the original's boxes/,
    postProcessedDetector,
  ],
] as const)('%j: the default passes in int8, and 2 bits fail', async ([kinds, headline, make]) => {
  const source = await make();
  const { model, report } = await quantize(source, { calibration });
  expect(report.verdict.outputs.map(({ kind }) => kind)).toEqual(kinds);
  expect(report.verdict).toMatchObject({
    status: 'pass',
    headline: expect.stringMatching(headline),
  });
  expect(model.length).toBeLessThan(0.4 * source.length);
  const coarse = quantize(source, { calibration, recipe: 'dynamic_wi2c_afp32' });
  await expect(coarse).rejects.toMatchObject({ kind: 'degraded' });
});

test('the share of a set that is kept is that on the official runtime', async () => {
  const source = await topTwenty();
  const { model } = await quantize(source, { recipe: 'weight_only_wi4_afp32' });
  const [expected, found] = await Promise.all(
    [source, model].map(
      (one) =>
        judge('litert.run', { model: one, samples: calibration }) as Promise<
          NdArray<Int32Array>[][]
        >,
    ),
  );
  const kept = expected.flatMap(([{ data }], at) =>
    [...data].filter((id) => found[at][0].data.includes(id)),
  );
  expect(kept.length).toBeLessThan(1950);
  const [output] = (await validate(source, model, calibration)).verdict.outputs;
  expect(output.agreement).toBeCloseTo(kept.length / 2000, 3);
});

test('the caller can say what an output is, in the module and the command', async () => {
  const source = await perceptron(10, () => 6);
  const kindsWith = async (outputKind?: 'ranking' | { last: 'embedding' }) => {
    const [{ kind, alsoJudgedAs }] = (await quantize(source, { calibration, outputKind })).report
      .verdict.outputs;
    return [kind, alsoJudgedAs];
  };
  expect(await kindsWith()).toEqual(['classes', ['values']]);
  expect(await kindsWith('ranking')).toEqual(['ranking', undefined]);
  expect(await kindsWith({ last: 'embedding' })).toEqual(['embedding', undefined]);

  const folder = folderWith({
    'a.tflite': source,
    'a.npy': toNpy({
      type: 'float32',
      shape: [100, 64],
      data: Float32Array.from(calibration.flatMap(([{ data }]) => [...(data as Float32Array)])),
    }),
  });
  const line = 'quantize a.tflite -o b.tflite -c a.npy --output-kind';
  expect((await bitpress(folder, `${line} values --output-kind last=ranking`)).stdout).toContain(
    "Judged 'last' as ranking\n",
  );
  expect(await bitpress(folder, `${line} boxes`)).toMatchObject({ code: 2 });
});

test("a post-processing op's boxes are given with x first, as the verdict counts them", async () => {
  const source = await postProcessedDetector();
  const all = (await run(source, calibration)) as NdArray<Float32Array>[][];
  const reference = all.find(([, , scores]) => scores.data[0] > 0.5)!;
  const [top, left, bottom, right] = reference[0].data;
  const blind = reference.with(2, { ...reference[2], data: new Float32Array(20) });
  for (const [outputs, matched] of [
    [reference, true],
    [blind, false],
  ] as const) {
    const [boxes, ...more] = await compareBoxes(source, { reference, outputs });
    expect([boxes.output, more]).toEqual([0, []]);
    const score = reference[2].data[0];
    expect(boxes.reference[0]).toEqual({ left, top, right, bottom, score, classIndex: 0, matched });
    expect(boxes.quantized).toEqual(matched ? boxes.reference : []);
  }
  const short = compareBoxes(source, { reference, outputs: reference.slice(1) });
  await expectRefusal(short, 'bad-data', /one array for each output/);
});

test("a detector's worst samples are those that lose or gain boxes", async () => {
  const source = await postProcessedDetector();
  const coarse = { calibration, recipe: 'dynamic_wi2c_afp32', allowDegraded: true };
  const { model } = await quantize(source, coarse);
  const { worstSamples } = (await validate(source, model, calibration)).verdict;
  const before = (await run(source, calibration)) as NdArray<Float32Array>[][];
  const after = (await run(model, calibration)) as NdArray<Float32Array>[][];
  const changes: number[] = [];
  for (const [at, reference] of before.entries()) {
    const [boxes] = await compareBoxes(source, { reference, outputs: after[at] });
    changes.push([...boxes.reference, ...boxes.quantized].filter(({ matched }) => !matched).length);
  }
  const most = Math.max(...changes);
  expect(changes.filter((count) => count === most).length).toBeLessThan(10);
  expect(changes[worstSamples[0]]).toBe(most);
});

test('a kind that cannot be is refused', async () => {
  const source = await perceptron(10);
  const asking = (outputKind: 'detections' | { other: 'mask' }) =>
    quantize(source, { calibration, outputKind });
  await expectRefusal(asking({ other: 'mask' }), 'bad-argument', /'other'.*no such output.*'last'/);
  await expectRefusal(asking('detections'), 'bad-argument', /'last' cannot be read as detections/);
});

test('the SNR that was asked for holds on the held-out samples, or the result is refused', async () => {
  const source = await perceptron(32);
  const louder = (factor: number) =>
    samplesOf(32, 2, ROW).map(([row]) => [
      { ...row, data: (row.data as Float32Array).map((value) => factor * value) },
    ]);
  // Ranges from the calibration samples clip these, which the search itself cannot see.
  const options = { calibration, recipe: 'static_wi8_ai8', minSnr: 30 };
  const plain = await quantize(source, options);
  expect((await judgedSnrDb(source, plain.model, louder(1.2)))[0]).toBeLessThan(28);
  const { model } = await quantize(source, { ...options, validation: louder(1.2) });
  expect((await judgedSnrDb(source, model, louder(1.2)))[0]).toBeGreaterThanOrEqual(30);
  const beyond = quantize(source, {
    ...options,
    validation: louder(2.6),
    target: { integerOnly: true },
  });
  await expectRefusal(beyond, 'degraded', /SNR [\d.]+ dB \(under 30\)/);
});
