// An SSD detector, whose last op exists only in float.
import { checkTarget, type NdArray, type Target } from 'bitpress';
import { expect, test } from 'vitest';
import { snrDb } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { Graph, SAME } from '../../support/models.js';
import { ints } from '../../support/op-cases.js';
import { quantized } from '../../support/quantizing.js';
import { vela } from '../../support/vela.js';
import { flexMap } from '../runtime/op-case.js';

const [ANCHORS, SLOTS] = [16, 4];

function detector({ storesShapes = true } = {}) {
  const g = new Graph();
  const image = g.input([1, 4, 4, 8]);
  const head = () => {
    const inputs = [image, g.random([4, 3, 3, 8], {}, 0.2), g.random([4])];
    const map = g.op('CONV_2D', inputs, [1, 4, 4, 4], SAME);
    return g.op('RESHAPE', [map, ints(g, [1, ANCHORS, 4])], [1, ANCHORS, 4]);
  };
  const cells = Array.from({ length: ANCHORS }, (_, at) => [(at >> 2) / 4, (at % 4) / 4, 0.1, 0.1]);
  const scores = g.op('LOGISTIC', [head()], [1, ANCHORS, 4]);
  const inputs = [head(), scores, g.constant([ANCHORS, 4], cells.flat())];
  const shapes = [[1, SLOTS, 4], [1, SLOTS], [1, SLOTS], [1]];
  const results = g.ops('CUSTOM', inputs, storesShapes ? shapes : [[], [], [], []], undefined, {
    customCode: 'TFLite_Detection_PostProcess',
    customOptions: flexMap({
      ...{ max_detections: SLOTS, max_classes_per_detection: 1, num_classes: 3 },
      ...{ nms_score_threshold: 0.1, nms_iou_threshold: 0.5 },
      ...{ y_scale: 10, x_scale: 10, h_scale: 5, w_scale: 5 },
    }),
  });
  return g.output(...results).build();
}

test.each<[Target, string]>([
  [{ integerOnly: true }, 'litert.run'],
  [{ runtime: 'micro', integerOnly: true }, 'micro.run'],
])('for %j, the body is integer and the results stay float', async (target, runner) => {
  const outcome = await quantized(detector(), { target, recipe: 'auto' });
  const { source, model, samples, report } = outcome;
  expect(report.inputs.map(({ type }) => type)).toEqual([expect.stringMatching(/^int/)]);
  expect(report.outputs.map(({ type }) => type)).toEqual(Array(4).fill('float32'));
  expect(report.precisions.float32).toBe(1);
  expect((await checkTarget(model, target)).problems).toEqual([]);

  const scoresOf = (results: NdArray[][]) =>
    results.flatMap((outputs) => [...(outputs[2].data as Float32Array)]);
  const expected = scoresOf(await judge('litert.run', { model: source, samples }));
  const more = runner === 'micro.run' && { outputs: 4 };
  const actual = scoresOf(await judge(runner, { model, samples, ...more }));
  expect(snrDb(expected, actual)).toBeGreaterThan(35);
});

test('on an Ethos-U, only that op and the conversions before it are left to the CPU', async () => {
  const { model, report } = await quantized(detector(), { target: 'ethos-u55' });
  expect(report.slowOps.map(({ opName }) => opName)).toEqual([
    'DEQUANTIZE',
    'DEQUANTIZE',
    'TFLite_Detection_PostProcess',
  ]);
  expect((await vela(model, 'ethos-u55')).cpuOps.sort()).toEqual([
    'CUSTOM',
    'DEQUANTIZE',
    'DEQUANTIZE',
  ]);
});

test('TFLite Micro needs the shapes of its results', async () => {
  const { problems } = await checkTarget(await detector({ storesShapes: false }), 'micro');
  expect(problems).toMatchObject([{ code: 'operands', reason: expect.stringContaining('shape') }]);
});
