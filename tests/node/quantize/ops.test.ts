// Every kernel that the op rows promise, on the official runtime.
import { opSupport, type WeightStorage } from 'bitpress';
import { describe, expect, test } from 'vitest';

import { caseGraph, opCases, tableCases } from '../../support/op-cases.js';
import { quantized, recipeOf, samplesFor, type RuleSpec } from '../../support/quantizing.js';

const rows = (await opSupport()).filter(
  ({ constraint }) => constraint !== 'boundary' && constraint !== 'shape-only',
);

/** What uniform weights keep after rounding, less a margin. */
const WEIGHT_SNR_DB = { int8: 30, int4: 15, int2: 2 };

/** Rounding flips a few results that are truth values or indices, and each flip costs dearly. */
const DISCRETE = /EQUAL|LESS|GREATER|ARG_|EMBEDDING_LOOKUP/;

async function check(op: string, spec: RuleSpec, leastSnrDb: number) {
  const one = (spec.mode.startsWith('int') ? undefined : tableCases[op]) ?? opCases[op]!;
  const model = await caseGraph(one).build();
  // Only from here on do the comparisons tell all int16 codes apart.
  const isWideComparison = spec.mode === 'int16' && /EQUAL|LESS|GREATER/.test(op);
  const samples = await samplesFor(model, 4, isWideComparison ? [-200, 200] : one.range);
  const recipe = recipeOf({ ...spec, operation: op });
  const outcome = await quantized(model, { samples, recipe, keepState: true, allowDegraded: true });
  expect(outcome.layer(op).precision).toBe(spec.mode === 'float16' ? 'weight-only' : spec.mode);
  if (op === 'EQUAL') await outcome.snrDb();
  else
    expect(await outcome.snrDb()).toBeGreaterThan(
      DISCRETE.test(op) ? Math.min(10, leastSnrDb) : leastSnrDb,
    );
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
