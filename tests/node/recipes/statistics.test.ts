import {
  alignQuantStats,
  buildModel,
  calibrate,
  loadStatistics,
  mergeStatistics,
  quantize,
  saveStatistics,
  setRanges,
  suggestAlignments,
  updateQuantStats,
  type QuantizeOptions,
  type Statistics,
} from 'bitpress';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import { folderWith } from '../../support/data.js';
import { judge } from '../../support/judge.mjs';
import { convNet } from '../../support/models.js';

const text = (content: string) => new TextEncoder().encode(content);

describe('files', () => {
  const random = seededRandom(3);
  const samples = Array.from({ length: 6 }, () => randomArray([1, 8, 8, 3], random));

  test('merged runs equal one run, histograms included, and survive saving', async () => {
    const model = await convNet(1);
    const run = async (part: typeof samples) =>
      (await calibrate(model, part, { histograms: true })).statistics;
    const merged = await mergeStatistics([
      await run(samples.slice(4)),
      await run(samples.slice(0, 4)),
    ]);
    expect(merged).toEqual(await run(samples));
    expect(merged.metadata).toEqual({ num_samples_calibrated: 6, bitpress_version: 1 });

    const path = join(folderWith(), 'statistics.json');
    await saveStatistics(merged, path);
    expect(JSON.parse(await readFile(path, 'utf8'))).toEqual(merged);
    expect(await loadStatistics(path)).toEqual(merged);
  });

  test('moments merge by their sample counts', async () => {
    const part = (value: number, num_samples: number) => ({
      x: { min: 0, max: value, num_samples, mu2: [value], hessian: [[2 * value]] },
    });
    const { model_qsvs } = await mergeStatistics([part(1, 3), part(5, 1)]);
    expect(model_qsvs).toEqual({ x: { min: 0, max: 5, num_samples: 4, mu2: [2], hessian: [[4]] } });
  });

  test('load as Python writes them: bare, marked, or with Infinity', async () => {
    const file = `\uFEFF{"a NaN": {"min": [[-Infinity]], "max": [[2.0]], "num_samples": 1}, "unseen": {},
      "profiled": {"min": [-1], "max": [1]}}`;
    expect((await loadStatistics(text(file))).model_qsvs).toEqual({
      'a NaN': { min: [[0]], max: [[2]] },
      profiled: { min: [-1], max: [1] },
    });
    const kept = await loadStatistics({ model_qsvs: {}, metadata: { dataset: 'mine' } });
    expect(kept.metadata.dataset).toBe('mine');
  });

  test.each([
    ['{"x": {"min": NaN, "max": 1}}', "the min of 'x' is not a number"],
    ['{"x": {"min": 2, "max": 1}}', "the min of 'x' is above its max"],
    ['{"x": {"min": 2}}', "the max of 'x' is missing"],
    ['{"x": {"min": 0, "max": 1, "histogram_bins": [[1]]}}', "histogram_bins of 'x'"],
    ['{"x": {"min": 0, "max": 1, "mu2": [Infinity]}}', "the mu2 of 'x' is not finite"],
    ['{"model_qsvs": {}, "metadata": {"bitpress_version": 2}}', 'format version 2'],
    ['[{"regex": ".*"}]', 'as a recipe is'],
    ['{"model_qsvs": {', 'not valid JSON'],
  ])('%s is refused', async (file, message) => {
    await expect(loadStatistics(text(file))).rejects.toThrow(message);
  });
});

/** Two signatures, each of which turns a cache into `next`, through a RESHAPE. */
function cacheModel() {
  const subgraph = (key: string, gain: number) => ({
    tensors: [
      { name: `${key}/cache`, shape: [1, 4] },
      { name: `${key}/gain`, shape: [1], data: [gain] },
      { name: `${key}/product`, shape: [1, 4] },
      { name: `${key}/shape`, type: 'int32' as const, shape: [2], data: [1, 4] },
      { name: `${key}/next`, shape: [1, 4] },
    ],
    operators: [
      { op: 'MUL', inputs: [0, 1], outputs: [2] },
      { op: 'RESHAPE', inputs: [2, 3], outputs: [4] },
    ],
    inputs: [0],
    outputs: [4],
  });
  return buildModel({
    subgraphs: [subgraph('prefill', 2), subgraph('decode', -5)],
    signatures: ['prefill', 'decode'].map((key, index) => ({
      key,
      subgraph: index,
      inputs: [{ name: 'cache', tensor: 0 }],
      outputs: [{ name: 'next', tensor: 4 }],
    })),
  });
}

describe('ranges', async () => {
  const model = await cacheModel();
  const saved: string = await judge('peer.calibrate', { model });
  const statistics: Statistics = JSON.parse(saved);
  const both = { prefill: ['next'], decode: ['next'] };

  async function scales(options: QuantizeOptions) {
    const { report } = await quantize(model, { recipe: 'static_wi8_ai8', ...options });
    const of = (ports: typeof report.inputs) => ports.map((port) => [port.scale, port.zeroPoint]);
    return { inputs: of(report.inputs), outputs: of(report.outputs) };
  }

  test('aligning gives two outputs one scale, from the same union as the peer’s', async () => {
    const before = (await scales({ statistics })).outputs;
    expect(before[0]).not.toEqual(before[1]);
    const aligned = await alignQuantStats(model, statistics, both);
    const union = await judge('peer.align', { model, statistics: saved, ports: both });
    expect([aligned.min, aligned.max]).toEqual(union);
    const after = (await scales({ statistics: aligned.statistics })).outputs;
    expect(after[0]).toEqual(after[1]);
    expect(after[0]?.[0]).toBeCloseTo((aligned.max - aligned.min) / 255, 6);
  });

  test('updating and setting by hand fix a scale', async () => {
    const range = { min: 0, max: 255 };
    const updated = await updateQuantStats(model, statistics, { decode: ['next'] }, range);
    const edited = await setRanges(model, updated, { 'prefill/cache': { min: -255, max: 0 } });
    const { inputs, outputs } = await scales({ statistics: edited });
    expect([inputs[0], outputs[1]]).toEqual([
      [1, 127],
      [1, -128],
    ]);
    expect(edited.model_qsvs['prefill/cache']).toEqual({ min: [[-255]], max: [[0]], pinned: true });
  });

  test('equal names and linked state are aligned on request', async () => {
    expect(await suggestAlignments(model)).toEqual([
      { prefill: ['cache'], decode: ['cache'] },
      both,
    ]);
    const { inputs, outputs } = await scales({ statistics, align: true });
    expect([inputs[0], outputs[0]]).toEqual([inputs[1], outputs[1]]);
    expect(inputs[0]).not.toEqual(outputs[0]);

    const links = [{ output: 'decode/next', input: 'decode/cache' }];
    expect(await suggestAlignments(model, { links })).toHaveLength(1);
    const linked = await scales({ statistics, links });
    expect(linked.inputs[1]).toEqual(linked.outputs[1]);
    expect(linked.inputs[0]).not.toEqual(linked.inputs[1]);
  });

  test('equal names with different scales are a warning, until they are aligned', async () => {
    const warns = async (options: QuantizeOptions) => {
      const { report } = await quantize(model, { recipe: 'static_wi8_ai8', ...options });
      return report.warnings.some(({ code }) => code === 'signatures-not-aligned');
    };
    expect(await warns({ statistics })).toBe(true);
    expect(await warns({ statistics, align: true })).toBe(false);
    let byHand = statistics;
    for (const ports of await suggestAlignments(model)) {
      byHand = (await alignQuantStats(model, byHand, ports)).statistics;
    }
    expect(await warns({ statistics: byHand })).toBe(false);
  });

  test('the peer quantizes from our edited file, and resumes from it', async () => {
    const aligned = (await alignQuantStats(model, statistics, both)).statistics;
    const file = JSON.stringify(aligned);
    const recipe = 'static_wi8_ai8';
    const theirs = await judge('peer.quantize', { model, recipe, statistics: file });
    const ours = (await quantize(model, { recipe, statistics: aligned })).model;
    expect(await judge('encodings.compare', { ours, theirs, original: model })).toMatchObject({
      differences: [],
    });
    const resumed = await loadStatistics(
      text(await judge('peer.calibrate', { model, resume: file })),
    );
    expect(resumed.metadata.num_samples_calibrated).toBe(16);
  });

  test('wrong names and ranges are refused', async () => {
    const range = { min: 1, max: 0 };
    await expect(alignQuantStats(model, statistics, { encode: ['next'] })).rejects.toThrow(
      "no signature 'encode', only",
    );
    await expect(alignQuantStats(model, statistics, { decode: ['nxt'] })).rejects.toThrow("'nxt'");
    await expect(alignQuantStats(model, {}, both)).rejects.toThrow('have no range');
    await expect(updateQuantStats(model, statistics, both, range)).rejects.toThrow('[1, 0]');
    await expect(setRanges(model, statistics, { nothing: range })).rejects.toThrow("'nothing'");
  });
});
