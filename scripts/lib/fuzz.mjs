// Runs one libFuzzer target of tests/fuzz. What it learns stays in build/fuzz for the next run.
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { buildCore } from './native.mjs';
import { root, run, TaskError } from './process.mjs';
import { testEnvironment } from './test-environment.mjs';

const SOURCES = join(root, 'tests', 'fuzz');
const SECONDS_AN_INPUT = 20;

// A block too large to be worth filling is refused as out of memory, as on a small device.
const ASAN_OPTIONS = 'allocator_may_return_null=1:max_allocation_size_mb=64';

/**
 * @param {string} target
 * @param {string} folder
 */
async function writeSeeds(target, folder) {
  // Beside the judges' folder and as deep as the support files, whose paths are relative.
  const outfile = join(root, 'tests', 'dist', 'write-seeds.mjs');
  const entryPoints = [join(SOURCES, 'write-seeds.ts')];
  buildSync({
    entryPoints,
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    external: ['bitpress'],
  });
  run(process.execPath, [outfile, target, folder], { env: await testEnvironment() });
}

/**
 * The module must be built first, since its model builder makes the seeds.
 * @param {string[]} args a target, seconds, and any further arguments for libFuzzer
 */
export async function fuzz([target = '', seconds = '600', ...more]) {
  const targets = readdirSync(SOURCES).flatMap(
    (file) => /^(.*)_fuzzer\.cpp$/.exec(file)?.[1] ?? [],
  );
  if (!targets.includes(target) || !/^[1-9]\d*$/.test(seconds)) {
    throw new TaskError(`Usage: npm run fuzz -- ${targets.join('|')} [SECONDS]`);
  }
  const inputs = join(root, 'build', 'fuzz', target);
  mkdirSync(inputs, { recursive: true });
  await writeSeeds(target, inputs);
  const program = join(buildCore('fuzz', [`${target}_fuzzer`]), `${target}_fuzzer`);
  const options = [
    `-max_total_time=${seconds}`,
    `-timeout=${SECONDS_AN_INPUT}`,
    '-malloc_limit_mb=4096',
    '-print_final_stats=1',
    `-artifact_prefix=${inputs}-`,
  ];
  run(program, [...options, inputs, ...more], { env: { ...process.env, ASAN_OPTIONS } });
}
