import { quantize, type QuantizeOptions } from 'bitpress';
import { expect, test } from 'vitest';
import { chain, judgedSnrDb, samplesOf, unevenChain } from './networks.js';

const calibration = samplesOf(48, 1);
const unseen = samplesOf(24, 2);
const STATIC = { recipe: 'static_wi8_ai8', calibration, holdout: 0, allowDegraded: true };

async function searched(model: Uint8Array, options: QuantizeOptions) {
  const result = await quantize(model, { ...STATIC, ...options });
  const bytes = result.model!;
  const [snrDb] = await judgedSnrDb(model, bytes, unseen);
  return { bytes, snrDb, report: result.report, curve: result.report.search!.curve };
}

test('unseen samples come within 0.5 dB of a minimum SNR, and a higher one costs more bytes', async () => {
  const model = await unevenChain();
  const sizes = [];
  // One model of 44 dB is the smallest for every goal from 27 to 43 dB, so no two goals lie there.
  for (const minSnr of [24, 38, 48]) {
    const { bytes, snrDb, report } = await searched(model, { minSnr });
    expect(report.validation!.snrDb).toBeGreaterThanOrEqual(minSnr);
    // The promise is for the samples that were given. These are another draw, so they differ by chance.
    expect(snrDb).toBeGreaterThan(minSnr - 0.5);
    sizes.push(bytes.length);
  }
  expect(sizes[0]).toBeLessThan(sizes[1]);
  expect(sizes[1]).toBeLessThan(sizes[2]);
  expect(sizes[2]).toBeLessThan(model.length * 0.7);
});

test('a low minimum SNR still gives a model that passes the verdict', async () => {
  const options = { minSnr: 5, allowDegraded: false, validation: unseen };
  expect((await searched(await unevenChain(), options)).report.verdict.status).toBe('pass');
});

test('only the layers that hurt are widened', async () => {
  const { report } = await searched(await unevenChain(), { minSnr: 26 });
  const precisions = Object.fromEntries(
    report.layers.map(({ name, precision }) => [name, precision]),
  );
  expect(precisions.second).not.toBe('int8');
  expect(report.layers.at(-1)!.weights!.type).toBe('int8');
});

test.for(['fast', 'best'] as const)(
  'the exported recipe gives the same model (%s)',
  async (effort) => {
    const model = await unevenChain();
    const { bytes, curve } = await searched(model, { minSnr: 36, effort });
    const chosen = curve.filter((point) => point.chosen);
    expect(chosen.map((point) => point.bytes)).toEqual([bytes.length]);
    const again = await quantize(model, {
      ...STATIC,
      effort,
      recipe: JSON.stringify(chosen[0].recipe),
    });
    expect(Buffer.compare(again.model, bytes)).toBe(0);
  },
);

test.for(['fast', 'best'] as const)(
  'a size limit is kept, and more room is used (%s)',
  async (effort) => {
    const model = await chain();
    const plain = (await quantize(model, STATIC)).model.length;
    const scores = [];
    for (const maxBytes of [0.8, 1, 1.5].map((share) => Math.ceil(plain * share))) {
      const { bytes, snrDb } = await searched(model, { maxBytes, effort });
      expect(bytes.length).toBeLessThanOrEqual(maxBytes);
      scores.push(snrDb);
    }
    expect(scores[1]).toBeGreaterThan(scores[0]);
    expect(scores[2]).toBeGreaterThan(scores[1]);
  },
);

test('a goal that cannot be met is refused with how near it came', async () => {
  const model = await chain();
  const refusal = (options: QuantizeOptions, message: RegExp) =>
    expect(quantize(model, { ...STATIC, ...options })).rejects.toMatchObject({
      kind: 'goal-not-met',
      message: expect.stringMatching(message),
    });
  await refusal({ maxBytes: 1000 }, /No model fits in 1000 bytes. The smallest takes \d+ bytes/);
  await refusal({ minSnr: 190 }, /reaches 190 dB on every output. The nearest reaches [\d.]+ dB/);
  await refusal({ minSnr: 60, maxBytes: 14_000 }, /at most 14000 bytes reaches 60 dB/);
});

test('an integer-only target is never given a float op', async () => {
  const target = { runtime: 'micro', integerOnly: true } as const;
  const { report, snrDb } = await searched(await chain(), { minSnr: 37, target });
  expect(snrDb).toBeGreaterThan(37);
  expect(Object.keys(report.precisions).filter((name) => !name.startsWith('int'))).toEqual([]);
});

test('ops that the recipe leaves in float stay so', async () => {
  const model = await chain();
  const { recipe } = (await quantize(model, STATIC)).report;
  const keep = { regex: 'third', operation: 'CONV_2D', algorithm_key: 'no_quantize' };
  const { report } = await searched(model, {
    minSnr: 10,
    recipe: JSON.stringify([...recipe!, keep]),
  });
  expect(report.layers.find(({ name }) => name === 'third')!.precision).toBe('float32');
});

test('a curve without a goal keeps the recipe’s model, and each point can be built', async () => {
  const model = await chain();
  const { bytes, curve } = await searched(model, { curve: true });
  expect(Buffer.compare(bytes, (await quantize(model, STATIC)).model)).toBe(0);
  expect(curve.length).toBeGreaterThanOrEqual(4);
  expect(curve.at(-1)!.snrDb).toBeGreaterThan(curve[0].snrDb + 20);
  for (const point of curve) {
    const built = await quantize(model, { ...STATIC, recipe: JSON.stringify(point.recipe) });
    expect(built.model.length).toBe(point.bytes);
    expect((await judgedSnrDb(model, built.model, calibration))[0]).toBeCloseTo(point.snrDb, 0);
  }
});
