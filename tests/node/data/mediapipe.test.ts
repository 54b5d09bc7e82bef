// The default result takes the original's place in MediaPipe Tasks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect, modelsInBundle, quantize, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { bitpress } from '../../support/command.ts';
import { expectRefusal, folderWith } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import {
  bundleOf,
  CLASSES,
  handDetector,
  handLandmarks,
  imageClassifier,
  tiledPictures,
} from '../../support/mediapipe.ts';

const classifier = await imageClassifier();
const [detector, landmarks] = [await handDetector(), await handLandmarks()];
const hands = await bundleOf({
  'hand_detector.tflite': detector,
  'hand_landmarks_detector.tflite': landmarks,
});

const classify = (model: Uint8Array): Promise<Record<string, number>[]> =>
  judge('mediapipe_tasks.classify', { model, pixels: tiledPictures(24, 32, 7) });
const topOf = (scores: Record<string, number>) =>
  CLASSES.reduce((a, b) => (scores[b] > scores[a] ? b : a));

test.each([
  ['without samples', {}],
  ['with samples', { calibration: tiledPictures(64, 32, 1) }],
  ['with a uint8 input', { calibration: tiledPictures(64, 32, 1), inputType: 'uint8' }],
] as const)("%s, a model with metadata gives the original's answers", async (_, options) => {
  const { model } = await quantize(classifier, options);
  expect(model.length).toBeLessThan(classifier.length / 2);
  const [expected, found] = [await classify(classifier), await classify(model)];
  expect(new Set(expected.map(topOf)).size).toBeGreaterThan(1);
  expect(found.map(topOf)).toEqual(expected.map(topOf));
  const gaps = expected.flatMap((scores, at) =>
    CLASSES.map((name) => Math.abs(scores[name] - found[at][name])),
  );
  expect(Math.max(...gaps)).toBeLessThan(0.05);
});

async function expectSameHands(result: Uint8Array) {
  const pixels = tiledPictures(6, 192, 7);
  const find = (file: Uint8Array): Promise<number[][]> =>
    judge('mediapipe_tasks.find_hands', { task_file: file, pixels });
  const [expected, found] = [await find(hands), await find(result)];
  expect(found.map(({ length }) => length)).toEqual(Array(6).fill(42));
  const largestGap = (a: number[], b: number[]) =>
    Math.max(...a.map((value, at) => Math.abs(value - b[at])));
  // The pictures move the hand by far more than quantizing may.
  expect(largestGap(expected[0], expected[1])).toBeGreaterThan(0.05);
  expect(largestGap(expected.flat(), found.flat())).toBeLessThan(0.01);
}

test("a .task goes through the module, and finds the original's hands", async () => {
  const { model, report } = await quantize(hands);
  expect(report).toMatchObject({
    originalBytes: hands.length,
    bytes: model.length,
    verdict: { status: 'unproven' },
  });
  expect(model.length).toBeLessThan(hands.length / 2);
  expect(
    report.sections!.map(({ modelType, report }) => [modelType, report.runtime!.status]),
  ).toEqual([
    ['hand_detector.tflite', 'pass'],
    ['hand_landmarks_detector.tflite', 'pass'],
  ]);
  await expectSameHands(model);
});

test('a .task goes through the command, and samples go to the model that they fit', async () => {
  const folder = folderWith({ 'hands.task': hands, 'a.npy': toNpy(tiledPictures(32, 192, 1)) });
  const { code, stdout, stderr } = await bitpress(
    folder,
    'quantize hands.task -o small.task -c a.npy --json',
  );
  expect(code, stderr).toBe(0);
  const bases = JSON.parse(stdout).report.sections.map(({ report }: any) => report.verdict.basis);
  expect(bases).toEqual(['held-out', 'synthetic']);
  await expectSameHands(readFileSync(join(folder, 'small.task')));
});

test('a static recipe needs samples for each model, and keeps the float ports', async () => {
  const options = { recipe: 'static_wi8_ai8', allowDegraded: true, runtimeCheck: false };
  const first = { hand_detector: tiledPictures(4, 192, 1) };
  await expect(quantize(hands, { ...options, calibration: first })).rejects.toThrow(
    /^'hand_landmarks_detector.tflite': This recipe needs calibration samples/,
  );
  const calibration = { ...first, hand_landmarks_detector: tiledPictures(4, 224, 1) };
  const { model, report } = await quantize(hands, { ...options, calibration });
  const ports = report.sections!.flatMap(({ report }) => [...report.inputs, ...report.outputs]);
  expect(new Set(ports.map(({ type }) => type))).toEqual(new Set(['float32']));
  expect(await modelsInBundle(model)).toHaveLength(2);
  await expect(quantize(hands, { ...options, calibration, io: 'int8' })).rejects.toThrow(
    /MediaPipe takes only/,
  );
});

test('bundles nest, and what cannot be quantized is kept as it was', async () => {
  const { model: done } = await quantize(classifier, { recipe: 'dynamic_wi8_afp32' });
  const nested = await bundleOf({ 'inner.task': hands, 'done.tflite': done });
  const { model, report } = await quantize(nested, { runtimeCheck: false });
  const models = (await modelsInBundle(model))!;
  expect(models.map(({ name }) => name)).toEqual([
    'inner.task/hand_detector.tflite',
    'inner.task/hand_landmarks_detector.tflite',
    'done.tflite',
  ]);
  expect(models[2].contents).toEqual(done);
  expect(
    (await inspect(models[0].contents)).subgraphs[0].tensors.map(({ type }) => type),
  ).toContain('int8');
  for (const { contents } of models) expect(Buffer.from(model).indexOf(contents) % 16).toBe(0);
  expect(report.warnings[0]).toMatchObject({
    code: 'model-kept',
    message: expect.stringContaining("'done.tflite'"),
  });
  await expect(quantize(model)).rejects.toMatchObject({ kind: 'unchanged' });
});

test('a bundle that is cut short is named as such', async () => {
  await expectRefusal(quantize(hands.subarray(0, 5000)), 'malformed', /ZIP/);
});
