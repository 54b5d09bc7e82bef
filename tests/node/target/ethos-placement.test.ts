// The check's placement of single ops on an Ethos-U, against Vela's.
import { BitpressError, checkTarget } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { caseGraph, opCases, type OpCase } from '../../support/op-cases.js';
import { quantized, samplesFor } from '../../support/quantizing.js';
import { NPUS, tryVela, type Npu } from '../../support/vela.js';
import { sequenceModel } from '../micro/sequence-model.js';
import { mathCases } from '../runtime/math-cases.js';
import { movementCases } from '../runtime/movement-cases.js';
import { buildShapedCase, fed, int32, ints, op, titleOf } from '../runtime/op-case.js';
import { limitCases } from './ethos-cases.js';

/** The U65 shares the U55's rules, so only the plain cases are compiled for it too. */
const DISTINCT_NPUS: Npu[] = ['ethos-u55', 'ethos-u85'];

async function expectVelasPlacement(model: Uint8Array, npus: readonly Npu[], title = '') {
  for (const npu of npus) {
    const { problems, slowOps } = await checkTarget(model, npu);
    const stops = problems.some(({ code }) => code === 'compiler');
    const ours = stops ? 'fails' : slowOps.map(({ opName }) => opName).sort();
    const theirs = (await tryVela(model, npu))?.cpuOps.sort() ?? 'fails';
    expect.soft(ours, `${title} ${npu}`).toEqual(theirs);
  }
}

/** Nothing if the recipe leaves the op in float, or the target refuses the model. */
async function resultFor(one: OpCase, recipe: string, target: Npu | 'litert') {
  const model = await caseGraph(one).build();
  const samples = await samplesFor(model, 1, one.range);
  return quantized(model, { recipe, samples, target }).catch((error: unknown) => {
    const kinds = target === 'litert' ? ['unchanged'] : ['unchanged', 'unsupported'];
    if (error instanceof BitpressError && kinds.includes(error.kind)) return undefined;
    throw error;
  });
}

async function expectInEachType(one: OpCase, npus: readonly Npu[]) {
  for (const recipe of ['static_wi8_ai8', 'static_wi8_ai16']) {
    const result = await resultFor(one, recipe, 'litert');
    if (result) await expectVelasPlacement(result.model, npus, recipe);
  }
}

describe('each op', () => {
  test.each(Object.entries(opCases))('%s', async (_, one) => {
    await expectVelasPlacement(await caseGraph(one).build(), DISTINCT_NPUS, 'float');
    await expectInEachType(one, NPUS);
  });
});

describe('on both sides of each limit', () => {
  test.each(Object.entries(limitCases))('%s', (_, one) => expectInEachType(one, DISTINCT_NPUS));
});

test('the ops of a loop', async () => {
  const { model } = await quantized(sequenceModel(), { target: 'ethos-u55' });
  await expectVelasPlacement(model, DISTINCT_NPUS);
});

describe('ops of many options and types', () => {
  const indices = fed(int32, [2, 4]);
  const onIndices = [
    ...['ADD', 'SUB', 'MUL', 'MAXIMUM'].map((name) => op(name, [indices, indices], int32)),
    op('RESHAPE', [indices, ints([8])], int32),
    op('TRANSPOSE', [indices, ints([1, 0])], int32),
    op('SLICE', [indices, ints([0, 0]), ints([1, 2])], int32),
    op('GATHER', [indices, ints([1])], int32, { axis: 0 }),
    op('CONCATENATION', [indices, indices], int32, { axis: 0 }),
    op('PACK', [indices, indices], int32, { axis: 0, values_count: 2 }),
  ];
  const cases = [...movementCases, ...mathCases, ...onIndices].filter(
    ({ customCode, inputs, body }) =>
      !customCode && !body && !inputs.some((input) => input?.type === 'float32'),
  );
  test.each(cases.map((one) => [titleOf(one), one] as const))('%s', async (_, one) =>
    expectVelasPlacement((await buildShapedCase(one)).model, DISTINCT_NPUS),
  );
});

describe.each(DISTINCT_NPUS)('a result for the %s compiles, and names its CPU ops', (npu) => {
  test.each(['static_wi8_ai8', 'static_wi8_ai16', 'static_wi4_ai8'])('%s', async (recipe) => {
    let results = 0;
    for (const [name, one] of Object.entries(opCases)) {
      if (recipe.includes('wi4') && !/CONV|CONNECTED|MATMUL/.test(name)) continue;
      const result = await resultFor(one, recipe, npu);
      if (!result) continue;
      results++;
      const named = result.report.slowOps.map(({ opName }) => opName).sort();
      expect.soft((await tryVela(result.model, npu))?.cpuOps.sort(), name).toEqual(named);
    }
    expect(results).toBeGreaterThanOrEqual(recipe.includes('wi4') ? 2 : 40);
  });
});
