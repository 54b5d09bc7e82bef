import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { checkIncludeOrder } from './include-order.mjs';
import { buildCore } from './native.mjs';
import { root, run, runDuring, runPackage } from './process.mjs';
import { compiler, judges, nativeTools } from './toolchain.mjs';
import { checkTypeNames } from './type-names.mjs';

/** @param {string[]} patterns */
function projectFiles(...patterns) {
  const args = ['ls-files', '--cached', '--others', '--exclude-standard', ...patterns];
  const names = execFileSync('git', args, { cwd: root, encoding: 'utf8' }).split('\n');
  return names.filter((name) => name && existsSync(join(root, name)));
}

const cppFiles = () => projectFiles('*.h', '*.cpp');

/** @param {string} name */
const clangTool = (name) => join(nativeTools(), 'bin', name);

/**
 * @param {string} buildFolder
 * @param {string[]} args
 */
function tidy(buildFolder, ...args) {
  const options = [
    '-quiet',
    '-hide-progress',
    '-clang-tidy-binary',
    clangTool('clang-tidy'),
    '-p',
    buildFolder,
  ];
  run('python', [clangTool('run-clang-tidy'), ...options, ...args], { env: compiler().env });
}

/** @param {string} engines the WebAssembly build folder */
function tidyBindings(engines) {
  const { env } = compiler();
  const flags = execFileSync('em++', ['--cflags', '-fwasm-exceptions'], { env, encoding: 'utf8' });
  tidy(
    engines,
    ...flags
      .trim()
      .split(' ')
      .map((flag) => `-extra-arg=${flag}`),
    '/units/wasm/',
  );
}

export function format() {
  run(clangTool('clang-format'), ['-i', ...cppFiles()]);
  runPackage('prettier', ['--write', '--log-level=warn', '.']);
  run(join(judges(), 'ruff'), ['format']);
}

function lintSources() {
  run(clangTool('clang-format'), ['--dry-run', '--Werror', ...cppFiles()]);
  checkTypeNames(cppFiles());
  checkIncludeOrder(cppFiles());
  run(join(judges(), 'ruff'), ['format', '--check']);
  run(join(judges(), 'ruff'), ['check']);
  runPackage('prettier', ['--check', '.']);
  runPackage('eslint', ['--max-warnings=0', '.']);
}

export async function lint() {
  // Both halves need the compiler, and must not install it at once.
  compiler();
  await runDuring(process.execPath, ['scripts/task.mjs', 'module'], process.env, lintSources);

  // The page is checked against the module's declarations.
  for (const project of ['.', 'wasm', 'web']) runPackage('tsc', ['--project', project]);

  tidyBindings(buildCore('wasm'));
  tidy(buildCore('native'), '/(core|tests)/.*[.]cpp$', '/units/');
}
