// Node 20 runs only the plain SIMD build, so the toolchain's newer Node takes the comparisons with
// LiteRT through the relaxed one.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

async function newerNode(...args: string[]) {
  const node = process.env.BITPRESS_NEWER_NODE;
  if (!node) throw new Error('The toolchain is missing: run the tests with `npm test`.');
  return (await promisify(execFile)(node, args)).stdout;
}

test('the relaxed SIMD build agrees with LiteRT too', async () => {
  const printBuild = "console.log((await (await import('bitpress')).engineInfo()).build)";
  expect(await newerNode('--input-type=module', '-e', printBuild)).toBe('relaxed\n');

  const files = ['weighted', 'unweighted'].map((name) => `tests/node/kernels/${name}.test.ts`);
  const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--maxWorkers=1', '--reporter=json'];
  const report = JSON.parse(await newerNode(...vitest, ...files));
  expect(report.numPassedTests).toBeGreaterThan(0);
  expect(report.numPassedTests).toBe(report.numTotalTests);
});
