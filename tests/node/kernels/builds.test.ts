// Tests run the relaxed SIMD build, so this one repeats the comparisons with LiteRT in the plain one.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { engineInfo } from 'bitpress';
import { expect, test } from 'vitest';

const isPlain = Boolean(process.env.BITPRESS_PLAIN_SIMD);

test('the build under test is the intended one', async () => {
  expect((await engineInfo()).build).toBe(isPlain ? 'simd' : 'relaxed');
});

if (!isPlain) {
  test('the command gives a newer Node no flag that it would complain of', async () => {
    const node = process.env.BITPRESS_NEWER_NODE;
    if (!node) throw new Error('The toolchain is missing: run the tests with `npm test`.');
    const { stderr } = await promisify(execFile)(node, ['wasm/dist/cli.js', '--version']);
    expect(stderr).toBe('');
  });

  test('the plain SIMD build agrees with LiteRT too', async () => {
    const files = ['builds', 'weighted', 'unweighted'].map(
      (name) => `tests/node/kernels/${name}.test.ts`,
    );
    const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--maxWorkers=1', '--reporter=json'];
    const { stdout } = await promisify(execFile)(process.execPath, [...vitest, ...files], {
      env: { ...process.env, BITPRESS_PLAIN_SIMD: '1' },
    });
    const report = JSON.parse(stdout);
    expect(report.numPassedTests).toBeGreaterThan(1);
    expect(report.numPassedTests).toBe(report.numTotalTests);
  });
}
