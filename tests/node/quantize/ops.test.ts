// Every kernel that the op rows promise, on the official runtime.
import { opSupport, type NdArray, type WeightStorage } from 'bitpress';
import { describe, expect, test } from 'vitest';

import { caseGraph, opCases, tableCases } from '../../support/op-cases.js';
import {
  floats,
  outputsOnLiteRt,
  quantized,
  recipeOf,
  samplesFor,
  type RuleSpec,
} from '../../support/quantizing.js';

const rows = (await opSupport()).filter(
  ({ constraint }) => constraint !== 'boundary' && constraint !== 'shape-only',
);

/** What uniform weights keep after rounding, less a margin. */
const WEIGHT_SNR_DB = { int8: 30, int4: 15, int2: 2 };

/** Rounding flips a few results that are indices, and each flip costs dearly. */
const PICKS_INDICES = /ARG_|EMBEDDING_LOOKUP/;
const COMPARES = /EQUAL|LESS|GREATER/;

/**
 * Five levels, so that a fifth of the pairs are equal and rounding may flip no truth value. They are
 * far apart because the integer comparisons round to 1/256.
 */
const onLevels = (samples: NdArray[][]) =>
  samples.map((sample) =>
    sample.map(({ shape, data }) =>
      floats(
        shape,
        Array.from(data as Float32Array, (value) => 50 * Math.round(2.49 * value)),
      ),
    ),
  );

async function check(op: string, spec: RuleSpec, leastSnrDb: number) {
  const one = (spec.mode.startsWith('int') ? undefined : tableCases[op]) ?? opCases[op]!;
  const model = await caseGraph(one).build();
  const uniform = await samplesFor(model, 4, one.range);
  const samples = COMPARES.test(op) ? onLevels(uniform) : uniform;
  const recipe = recipeOf({ ...spec, operation: op });
  const outcome = await quantized(model, { samples, recipe, keepState: true, allowDegraded: true });
  expect(outcome.layer(op).precision).toBe(spec.mode === 'float16' ? 'weight-only' : spec.mode);
  if (COMPARES.test(op)) {
    const expected = await outputsOnLiteRt(model, samples);
    expect(new Set(expected[0])).toEqual(new Set([0, 1]));
    expect(await outputsOnLiteRt(outcome.model, samples)).toEqual(expected);
  } else {
    expect(await outcome.snrDb()).toBeGreaterThan(
      PICKS_INDICES.test(op) ? Math.min(10, leastSnrDb) : leastSnrDb,
    );
  }
}

function weightSpecs(mode: RuleSpec['mode'], storages: WeightStorage[]) {
  return storages.flatMap((storage) => {
    const type = storage.slice(0, 4) as keyof typeof WEIGHT_SNR_DB;
    const granularities = storage.endsWith('blocks')
      ? ['BLOCKWISE_32']
      : ['CHANNELWISE', 'TENSORWISE'];
    return granularities.map((granularity) => ({ type, mode, bits: Number(type[3]), granularity }));
  });
}

test('every row has a case', () => {
  expect(Object.keys(opCases).sort()).toEqual(rows.map(({ op }) => op).sort());
});

describe.each(rows)('$op', ({ op, int8, int16, dynamic, weightOnly }) => {
  if (int8?.weights.length === 0) test('int8', () => check(op, { mode: 'int8' }, 28));
  if (int16?.weights.length === 0) test('int16', () => check(op, { mode: 'int16' }, 55));
  if (weightOnly.length === 0) return;

  test('float16', () => check(op, { mode: 'float16' }, 60));
  test('asymmetric', () => check(op, { mode: 'weight-only', symmetric: false }, 35));
  test.each([
    ...weightSpecs('int8', int8?.weights ?? []),
    ...weightSpecs('int16', int16?.weights ?? []),
    ...weightSpecs('dynamic', dynamic),
    ...weightSpecs('weight-only', weightOnly),
  ])('$mode with $type weights, $granularity', (spec) => check(op, spec, WEIGHT_SNR_DB[spec.type]));
});
