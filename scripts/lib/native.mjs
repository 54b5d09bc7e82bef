// Drives CMake: the C++ core as WebAssembly, as native tests and as fuzzers.
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { root, run } from './process.mjs';
import { compiler, digest, nativeTools } from './toolchain.mjs';

const EMSCRIPTEN = ['emcmake', 'cmake', '-DCMAKE_CXX_COMPILER_LAUNCHER=ccache'];

const nativeCmake = () => [
  'cmake',
  `-DCMAKE_CXX_COMPILER=${join(nativeTools(), 'bin', 'clang++')}`,
  `-DCMAKE_PREFIX_PATH=${nativeTools()}`,
];

const CONFIGURATIONS = {
  wasm: () => EMSCRIPTEN,
  native: nativeCmake,
  races: () => [...nativeCmake(), '-DRACES=ON'],
  fuzz: () => [...nativeCmake(), '-DFUZZ=ON'],
};

/**
 * @param {keyof typeof CONFIGURATIONS} configuration
 * @param {string[]} [targets] all of them when empty
 * @returns {string} the build folder
 */
export function buildCore(configuration, targets = []) {
  const { prefix, env } = compiler();
  const [program = 'cmake', ...args] = [
    ...CONFIGURATIONS[configuration](),
    `-DTOOLCHAIN_PREFIX=${prefix}`,
  ];
  // Named after the toolchain, since CMake cannot change compilers in a folder.
  const folder = join(root, 'build', `${configuration}-${digest(args.join())}`);
  if (!existsSync(join(folder, 'build.ninja'))) {
    run(program, [...args, '-G', 'Ninja', '-S', root, '-B', folder], { env });
  }
  run('ninja', ['-C', folder, '-j', String(availableParallelism()), '-k', '0', ...targets], {
    env,
  });
  return folder;
}
