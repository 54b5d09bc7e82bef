import { run } from 'bitpress';
import type { NdArray } from 'bitpress';
import { expect } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { type Case, Operands } from './cases.js';

export interface Tolerance {
  /** For an integer output. */
  codes?: number;
  /** For a float output, as a share of its largest magnitude. */
  share?: number;
  judged?: 'reference' | 'builtin' | 'xnnpack';
}

const numbers = ({ data }: NdArray) => Array.from(data as ArrayLike<number>);

/** Both our kernel paths give what LiteRT gives. */
export async function expectAgreement(
  make: (operands: Operands) => Case,
  { codes = 0, share = 1e-5, judged = 'reference' }: Tolerance = {},
) {
  const operands = new Operands(1);
  const { model, samples } = await operands.build(make(operands));
  const expected: NdArray[][] = await judge('litert.run', {
    model,
    samples,
    kernels: judged,
    real: false,
  });
  for (const kernels of ['fast', 'reference'] as const) {
    const actual = await run(model, samples, { kernels, dequantize: false });
    for (const [index, [wanted]] of expected.entries()) {
      const [found] = actual[index];
      expect([found.type, found.shape]).toEqual([wanted.type, wanted.shape]);
      const [left, right] = [numbers(wanted), numbers(found)];
      expect(new Set(left).size, 'distinct values in the output').toBeGreaterThan(3);
      const allowed = wanted.type === 'float32' ? share * Math.max(...left.map(Math.abs)) : codes;
      expect(
        Math.max(...left.map((value, i) => Math.abs(value - right[i]))),
        kernels,
      ).toBeLessThanOrEqual(allowed);
    }
  }
}
