import { validate } from 'bitpress';
import { expect, test } from 'vitest';
import { seededRandom } from '../support/arrays.mjs';
import { fileOf } from './files.js';
import { denseModel, denseSamples } from './models.js';
import { INT4, INT8, textOf, visit } from './visit.js';

const SEEDS = [1, 2];
const STEPS = 14;
const PRESETS = [/^Automatic/, INT8, INT8, INT4, /^No samples needed/];
const HOLDOUTS = [
  ['Automatic', 'auto'],
  ['30%', 0.3],
  ['50%', 0.5],
] as const;

/** What the test knows of an opened model or of a result, without asking the page. */
interface Known {
  name: string;
  model: Uint8Array;
  samples: Uint8Array;
  holdout: number | 'auto';
}

test.each(SEEDS)(
  'after random actions on two models, every figure is that of its own run: seed %i',
  async (seed) => {
    const next = seededRandom(seed);
    const oneOf = <T>(choices: readonly T[]) => choices[Math.floor(next() * choices.length)];
    const user = await visit();
    const list = user.field('Model on show');
    const opened: Known[] = [];
    const results: Known[] = [];
    let sampleSets = 0;

    /** Each set has another count and loudness, so that no two give the same figures. */
    async function dropSamples(...more: string[]) {
      const count = 60 + 7 * ++sampleSets;
      const samples = denseSamples(sampleSets, count, 3 ** (sampleSets % 4));
      await user.open(count, ...more, fileOf(`set${sampleSets}.npy`, samples));
      return samples;
    }
    for (const name of ['a.tflite', 'b.tflite']) {
      const model = await denseModel(seed + 10 * opened.length);
      opened.push({
        name,
        model,
        samples: await dropSamples(fileOf(name, model)),
        holdout: 'auto',
      });
      await user.allowDegradedAhead();
    }
    let shown = opened[1];

    async function showModel(known = oneOf(opened)) {
      shown = known;
      await list.selectOption({ label: known.name });
    }
    async function showResult(index: number) {
      const label = await list.getByText(new RegExp(`^${index + 1} · `)).textContent();
      await list.selectOption({ label: label! });
      shown = opened.find(({ name }) => name === results[index].name)!;
    }
    async function replaceSamples() {
      shown.samples = await dropSamples();
    }
    async function changeHoldout() {
      const [label, share] = oneOf(HOLDOUTS);
      await user.tab('Data');
      await user.choose('Held out to validate', label);
      shown.holdout = share;
    }
    /** Does something else while the job runs. */
    async function start(button: string, made: Known) {
      await user.button(button).click();
      results.push({ ...made });
      await oneOf([showModel, replaceSamples])();
      await list.getByText(new RegExp(`^${results.length} · `)).waitFor({ state: 'attached' });
      await user.idle();
      await showModel(shown);
    }
    async function quantize() {
      const preset = oneOf(PRESETS);
      // TFLite Micro runs no other of these, so no other can be compressed.
      if (preset === INT8) quantized.push(results.length);
      await user.pick(preset);
      await start('Quantize', shown);
    }
    const quantized: number[] = [];
    async function compress() {
      const index = oneOf(quantized);
      await showResult(index);
      await user.tab('Deploy');
      await start('Compress', results[index]);
    }

    for (let step = 0; step < STEPS; step++) {
      const action = oneOf([
        quantize,
        quantize,
        showModel,
        replaceSamples,
        changeHoldout,
        quantized.length > 0 ? compress : quantize,
      ]);
      await action();
      for (const dismiss of await user.button('Dismiss').elementHandles())
        await dismiss.evaluate((button: HTMLElement) => button.click());
    }

    expect(new Set(results.map(({ name }) => name)).size).toBe(2);
    await user.tab('Results');
    for (const [index, { model, samples, holdout }] of results.entries()) {
      await showResult(index);
      await textOf(list.locator(':checked')).toMatch(new RegExp(`^${index + 1} · `));
      const file = await user.download();
      const fresh = await validate(model, file, samples, { holdout, outputsOnly: true });
      const figures = [
        `${fresh.worstSnrDb.toFixed(1)} dB`,
        `${fresh.samples} held-out samples`,
        `${(file.length / 1000).toFixed(1)} kB`,
      ];
      const rows = await user.page
        .getByRole('row')
        .filter({ has: user.page.locator('[aria-current=true]') })
        .allInnerTexts();
      const cards = await user.card('Summary').or(user.card('Measurements')).allInnerTexts();
      for (const text of [cards.join(), ...rows])
        for (const figure of figures) expect(text, `result ${index + 1}`).toContain(figure);
    }
  },
);
