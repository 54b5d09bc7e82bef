// Drives CMake: the C++ core as WebAssembly, as native tests and as fuzzers.
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { root, run } from './process.mjs';
import { compiler } from './toolchain.mjs';

const NATIVE_COMPILER = '-DCMAKE_CXX_COMPILER=clang++';

const CONFIGURATIONS = {
  wasm: ['emcmake', 'cmake'],
  'wasm-quick': ['emcmake', 'cmake', '-DQUICK_LINK=ON'],
  native: ['cmake', NATIVE_COMPILER],
  fuzz: ['cmake', NATIVE_COMPILER, '-DFUZZ=ON'],
};

/**
 * @param {keyof typeof CONFIGURATIONS} configuration
 * @param {string[]} [targets] all of them when empty
 * @returns {string} the build folder
 */
export function buildCore(configuration, targets = []) {
  const { prefix, env } = compiler();
  // Named after the toolchain, since CMake cannot change compilers in a folder.
  const folder = join(root, 'build', `${configuration}-${prefix.slice(-12)}`);
  if (!existsSync(join(folder, 'build.ninja'))) {
    const [program = 'cmake', ...args] = CONFIGURATIONS[configuration];
    const settings = [`-DTOOLCHAIN_PREFIX=${prefix}`, '-DCMAKE_CXX_COMPILER_LAUNCHER=ccache'];
    run(program, [...args, '-G', 'Ninja', '-S', root, '-B', folder, ...settings], { env });
  }
  run('ninja', ['-C', folder, '-j', String(availableParallelism()), '-k', '0', ...targets], {
    env,
  });
  return folder;
}
