import { quantize } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { judge } from '../support/judge.mjs';
import { bundleOf } from '../support/mediapipe.js';
import { shownCommand } from './command.js';
import { fileOf } from './files.js';
import { denseModel, denseSamples, pictureModel, SAMPLES } from './models.js';
import { PASSED, textOf, visit } from './visit.js';

const WINDOW = 160;

describe('other files than a .tflite and arrays', () => {
  test('a WAV file is resampled to the rate that the page asks for, and cut into windows', async () => {
    const signal = randomArray([2 * SAMPLES * WINDOW, 1], seededRandom(1), -0.5, 0.5);
    const wav = await judge('data_files.wav', {
      signal,
      rate: 16_000,
      form: 'i2',
      extensible: false,
    });
    const model = await denseModel(1, '', WINDOW);
    const user = await visit();
    await user.drop(fileOf('net.tflite', model), fileOf('noise.wav', wav));
    await textOf(user.page.getByRole('alert')).toMatch(/with “Audio rate”, under Data\.$/);
    await user.tab('Data');
    await user.field('Audio rate, Hz').fill('8000');
    await user.page.getByText(`${SAMPLES} samples`).waitFor();
    await user.quantize();
    await textOf(user.card('Summary').getByRole('heading')).toBe(PASSED);
    const name = /^Both outputs for 'noise\.wav' from [\d.]+ s/;
    await user.card('Where they differ').getByRole('img', { name }).nth(2).waitFor();

    const calibration = { name: 'noise.wav', contents: wav };
    const { report } = await quantize(model, { calibration, audioRate: 8000, runtimeCheck: false });
    expect(await user.snr()).toBeCloseTo(report.validation!.worstSnrDb, 0);
  });

  test('a .task bundle gives the samples to the model that they fit, and comes out as from the command', async () => {
    const members = { 'filter.tflite': await pictureModel(), 'net.tflite': await denseModel(1) };
    const files = { 'both.task': await bundleOf(members), 'x.npy': denseSamples(1) };
    const user = await visit();
    await user.open(SAMPLES, ...Object.entries(files).map(([name, bytes]) => fileOf(name, bytes)));
    await user.page.getByText('They go to net.tflite.').waitFor();
    await user.tab('Recipe');
    const run = await shownCommand(user, files);
    await user.quantize();
    await textOf(user.card('Its models')).toMatch(
      /filter\.tflite\s+Not proven[^]*net\.tflite\s+Passed/,
    );
    const { sections } = await user.downloadJson('Report');
    expect(sections.map(({ report }: any) => report.verdict.basis)).toEqual([
      'synthetic',
      'held-out',
    ]);
    const bundle = await user.download();
    expect(bundle.length).toBeLessThan(files['both.task'].length * 0.7);
    expect(run('both_auto.task').equals(bundle)).toBe(true);
  });
});
