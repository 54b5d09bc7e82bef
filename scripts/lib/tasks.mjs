import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fuzz as runFuzzer } from './fuzz.mjs';
import { format, lint } from './lint.mjs';
import { buildModule } from './module.mjs';
import { buildCore } from './native.mjs';
import { root, run, runDuring, runPackage, TaskError } from './process.mjs';
import { corpusEnvironment, corpusFolder, testEnvironment } from './test-environment.mjs';
import { compiler } from './toolchain.mjs';

async function module() {
  await buildModule({ engines: buildCore('wasm'), types: true });
}

async function build() {
  await module();
  runPackage('vite', ['build', 'web']);
}

/** @param {string[]} args for Vite, such as `--port 8080` */
async function start(args) {
  await build();
  runPackage('vite', ['preview', 'web', ...args]);
}

/** Runs the native tests that start threads under ThreadSanitizer. */
function races() {
  run(join(buildCore('races', ['threads_test']), 'threads_test'), []);
}

/** @param {string[]} filters for Vitest; with any, the native tests are left out */
async function test(filters) {
  const env = await testEnvironment();
  await build();
  const vitest = () =>
    runPackage('vitest', ['run', '--project', 'node', '--project', 'browser', ...filters], { env });
  if (filters.length > 0) return vitest();
  const options = ['--test-dir', buildCore('native'), '--output-on-failure', '--no-tests=error'];
  await runDuring('ctest', options, compiler().env, vitest);
  races();
}

/** @param {string[]} filters for Vitest */
async function corpus(filters) {
  if (!existsSync(corpusFolder)) {
    throw new TaskError(`No corpus at ${corpusFolder}: set BITPRESS_CORPUS to its folder.`);
  }
  await module();
  runPackage('vitest', ['run', '--project', 'corpus', ...filters], {
    env: await corpusEnvironment(),
  });
}

/** @param {string[]} args a benchmark's name and its arguments; without any, all are run */
async function bench([name, ...args]) {
  const folder = join(root, 'tests', 'bench');
  const all = readdirSync(folder).flatMap((file) => /^(.*)\.bench\.mjs$/.exec(file)?.[1] ?? []);
  if (name && !all.includes(name)) throw new TaskError(`Choose a benchmark: ${all.join(', ')}`);
  await build();
  const env = await corpusEnvironment();
  for (const chosen of name ? [name] : all) {
    run(process.execPath, [join(folder, `${chosen}.bench.mjs`), ...args], { env });
  }
}

/** @param {string[]} args a target, seconds, and arguments for libFuzzer */
async function fuzz(args) {
  await module();
  await runFuzzer(args);
}

/** @type {Record<string, ((args: string[]) => void | Promise<void>) | undefined>} */
export const tasks = { module, build, start, test, races, corpus, bench, fuzz, lint, format };
