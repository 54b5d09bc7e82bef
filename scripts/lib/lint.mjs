import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buildModule } from './module.mjs';
import { buildCore } from './native.mjs';
import { root, run, runPackage } from './process.mjs';
import { compiler, judges } from './toolchain.mjs';
import { checkTypeNames } from './type-names.mjs';

/** @param {string[]} patterns */
function projectFiles(...patterns) {
  const args = ['ls-files', '--cached', '--others', '--exclude-standard', ...patterns];
  const names = execFileSync('git', args, { cwd: root, encoding: 'utf8' }).split('\n');
  return names.filter((name) => name && existsSync(join(root, name)));
}

export function format() {
  run('clang-format', ['-i', ...projectFiles('*.h', '*.cpp')], { env: compiler().env });
  runPackage('prettier', ['--write', '--log-level=warn', '.']);
  run(join(judges(), 'ruff'), ['format']);
}

export async function lint() {
  const { env } = compiler();
  run('clang-format', ['--dry-run', '--Werror', ...projectFiles('*.h', '*.cpp')], { env });
  checkTypeNames(projectFiles('*.h', '*.cpp'));
  run(join(judges(), 'ruff'), ['format', '--check']);
  run(join(judges(), 'ruff'), ['check']);
  runPackage('prettier', ['--check', '.']);
  runPackage('eslint', ['--max-warnings=0', '.']);

  // The page is checked against the module's declarations.
  await buildModule({ engines: buildCore('wasm'), types: true });
  for (const project of ['.', 'wasm', 'web']) runPackage('tsc', ['--project', project]);

  run('run-clang-tidy', ['-quiet', '-p', buildCore('native', ['generated'])], { env });
}
