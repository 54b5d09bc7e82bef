// The placement and the estimates for trained models, against Vela.
import { calibrate, quantize } from 'bitpress';
import { expect, test } from 'vitest';
import { exportEntry } from '../support/corpus.mjs';
import { vela } from '../support/vela.js';

const MODELS = ['resnet8', 'resnet8_large', 'vww', 'kws', 'mnist_cnn', 'face_short', 'face_full'];

test.each(MODELS)('%s runs on the NPU, within 15% of its estimated arena', async (name) => {
  const { model: path, calibration } = await exportEntry(name);
  const { statistics } = await calibrate(path, calibration, { maxSamples: 4 });
  for (const target of ['ethos-u55', 'ethos-u85'] as const) {
    const cycles: [ours: number, theirs: number][] = [];
    for (const recipe of ['static_wi8_ai8', 'static_wi8_ai16']) {
      const options = { recipe, statistics, target, allowDegraded: true };
      const { model, report } = await quantize(path, options);
      const compiled = await vela(model, target);
      expect([compiled.cpuOps, report.slowOps]).toEqual([[], []]);
      const ratio = report.footprint!.arenaBytes / compiled.arenaBytes;
      expect.soft(Math.abs(ratio - 1), `${target} ${recipe}`).toBeLessThan(0.15);
      cycles.push([report.footprint!.cycles!, compiled.cycles]);
    }
    const [int8, int16] = cycles;
    expect(int8[0] < int16[0]).toBe(int8[1] < int16[1]);
  }
});
