import { run, runnableOps } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { expectAgreement } from './agreement.js';
import { mathCases } from './math-cases.js';
import { movementCases } from './movement-cases.js';
import { buildCase, titleOf } from './op-case.js';
import { recurrentCases } from './recurrent-cases.js';

const cases = [...movementCases, ...mathCases, ...recurrentCases];

describe("each op alone agrees with LiteRT's reference kernel", () => {
  test.each(cases.map((one) => [titleOf(one), one] as const))('%s', async (_title, one) => {
    const { model, samples } = await buildCase(one);
    const expected = await judge('litert.run', {
      model,
      samples,
      kernels: one.kernels ?? 'reference',
      real: false,
    });
    for (const kernels of ['fast', 'reference'] as const) {
      expectAgreement(
        await run(model, samples, { kernels, dequantize: false }),
        expected,
        one.roundings,
      );
    }
  });
});

test('every op in the kernel table has a case', async () => {
  const inControlFlowTests =
    'IF WHILE CALL_ONCE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE STABLEHLO_COMPOSITE STABLEHLO_CASE';
  const inKernelTests = `CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV Convolution2DTransposeBias FULLY_CONNECTED
    BATCH_MATMUL AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D ADD SUB MUL RELU RELU6 RELU_N1_TO_1
    RELU_0_TO_1 LEAKY_RELU PRELU HARD_SWISH RESIZE_BILINEAR QUANTIZE DEQUANTIZE`;
  // Only LiteRT-LM has this kernel, so the tests of decoder layouts compare with it.
  const inLanguageTests = 'gated_delta_update';
  const tested = new Set([
    ...cases.map((one) => one.customCode ?? one.op),
    ...`${inControlFlowTests} ${inKernelTests} ${inLanguageTests}`.split(/\s+/),
  ]);
  expect((await runnableOps()).sort()).toEqual([...tested].sort());
});
