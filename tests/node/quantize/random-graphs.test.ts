// Random graphs under random mixes of rules. PROPERTY_SEEDS asks for more of them.
import { describeModel, run } from 'bitpress';
import { expect, test } from 'vitest';

import { seededRandom } from '../../support/arrays.mjs';
import {
  joinOutputs,
  outputsOnLiteRt,
  quantized,
  recipeOf,
  worstSnrDb,
  type Outcome,
  type RuleSpec,
} from '../../support/quantizing.js';
import { randomGraph } from '../../support/random-graphs.js';

const SEEDS = Array.from({ length: Number(process.env.PROPERTY_SEEDS ?? 40) }, (_, seed) => seed);

const LEAST_SNR_DB = 10;
const GRANULARITIES = { tensor: 'TENSORWISE', channel: 'CHANNELWISE', block: 'BLOCKWISE_32' };

const WIDE: RuleSpec[] = [
  { mode: 'int8' },
  { mode: 'int16' },
  { mode: 'dynamic' },
  { mode: 'weight-only' },
  { mode: 'int8', granularity: 'TENSORWISE' },
  { mode: 'int8', config: { activation_tensor_config: { num_bits: 8, symmetric: true } } },
  { mode: 'weight-only', symmetric: false },
  { mode: 'float16' },
];
const ALL: RuleSpec[] = [
  ...WIDE,
  { mode: 'float' },
  { mode: 'int8', bits: 4 },
  { mode: 'int16', bits: 4 },
  { mode: 'dynamic', bits: 4 },
  { mode: 'dynamic', bits: 2 },
  { mode: 'dynamic', bits: 4, granularity: 'BLOCKWISE_32' },
  { mode: 'weight-only', bits: 4 },
];

/** One rule for the whole model, then one of its own for most ops after the first. */
async function mixedRules(model: Uint8Array, seed: number): Promise<RuleSpec[]> {
  const random = seededRandom(seed);
  const { operators = [], tensors } = (await describeModel(model)).subgraphs[0]!;
  const own = operators
    .slice(1)
    .filter(() => random() < 0.7)
    .map(({ outputs = [] }) => ({
      ...ALL[Math.floor(random() * ALL.length)]!,
      regex: `^${tensors[outputs[0] as number]!.name};`,
    }));
  return [WIDE[seed % 2]!, ...own];
}

/** The float model with only those weights rounded that the result stores in under 8 bits. */
async function withNarrowWeights({ source, samples, report }: Outcome) {
  const rules = report.layers.flatMap(({ name, weights }): RuleSpec[] => {
    if (weights?.type !== 'int4' && weights?.type !== 'int2') return [];
    const granularity = GRANULARITIES[weights.granularity];
    // No DEQUANTIZE reads blocks.
    const mode = weights.granularity === 'block' ? 'dynamic' : 'weight-only';
    return [{ regex: `^${name};`, mode, bits: Number(weights.type[3]), granularity }];
  });
  if (rules.length === 0) return source;
  return (await quantized(source, { samples, recipe: recipeOf(...rules) })).model;
}

async function check(seed: number, rulesFor: (model: Uint8Array) => Promise<RuleSpec[]>) {
  const source = await randomGraph(seed, 8).build();
  const io = ([undefined, 'float32', 'int8', 'uint8', 'int16'] as const)[seed % 5];
  const outcome = await quantized(source, {
    recipe: recipeOf(...(await rulesFor(source))),
    io,
    allowDegraded: true,
  });
  const { model, samples, report } = outcome;
  const builtin = await outputsOnLiteRt(model, samples, 'builtin');
  const xnnpack = await outputsOnLiteRt(model, samples, 'xnnpack');
  const float = await outputsOnLiteRt(source, samples);
  const ours = joinOutputs(await run(model, samples));

  // Kernels that round differently may differ by about as much as quantizing costs, but no more.
  const measured = report.validation!.worstSnrDb;
  expect(worstSnrDb(builtin, ours)).toBeGreaterThan(Math.min(measured, 60) - 6);
  expect(worstSnrDb(float, xnnpack)).toBeGreaterThan(Math.min(measured, 60) - 6);

  // Narrow weights aside, eight bits must leave this much, whatever we measured ourselves.
  const expected = await outputsOnLiteRt(await withNarrowWeights(outcome), samples);
  expect(worstSnrDb(expected, builtin)).toBeGreaterThan(LEAST_SNR_DB);
  expect(worstSnrDb(expected, xnnpack)).toBeGreaterThan(LEAST_SNR_DB);
}

test.each(SEEDS)('graph %i under one rule', async (seed) => {
  await check(seed, () => Promise.resolve([WIDE[seed % WIDE.length]!]));
});

test.each(SEEDS)('graph %i under a rule for each op', async (seed) => {
  await check(seed, (model) => mixedRules(model, seed));
});
