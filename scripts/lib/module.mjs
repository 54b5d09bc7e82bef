// Bundles the npm module and the command into wasm/dist.
import { chmodSync, copyFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root, runPackage } from './process.mjs';

const BUILDS = ['simd', 'relaxed'];
const source = join(root, 'wasm', 'src');
const dist = join(root, 'wasm', 'dist');

const recipeNames = () =>
  readdirSync(join(root, 'recipes'))
    .flatMap((name) => /^(\w+)\.json$/.exec(name)?.[1] ?? [])
    .sort();

/**
 * @param {'node' | 'browser'} platform
 * @param {string} engines
 * @param {Record<string, string>} entries
 */
function bundle(platform, engines, entries) {
  const { version, dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  /** @type {Record<string, string>} */
  const modules = {
    '#host': join(source, 'engine', `${platform}-host.ts`),
    ...Object.fromEntries(
      BUILDS.map((name) => [`#engine/${name}`, join(engines, `engine-${name}.mjs`)]),
    ),
  };
  return build({
    absWorkingDir: source,
    entryPoints: {
      ...entries,
      [`${platform}-worker`]: `worker/${platform}-worker.ts`,
      [`${platform}-pool-thread`]: `worker/${platform}-pool-thread.ts`,
      [`${platform}-litert-worker`]: `worker/${platform}-litert-worker.ts`,
    },
    outdir: dist,
    bundle: true,
    format: 'esm',
    platform,
    target: 'es2022',
    // A script tag cannot resolve package names, so the browser build holds its libraries. Both hold
    // the little of zod that they use, as Node would load all of it at each start.
    external: platform === 'node' ? Object.keys(dependencies) : [],
    minify: platform === 'browser',
    define: {
      PACKAGE_VERSION: JSON.stringify(version),
      RECIPE_NAMES: JSON.stringify(recipeNames()),
      // Emscripten's code is built for a web worker.
      ...(platform === 'node' && { self: 'globalThis' }),
    },
    plugins: [
      {
        name: 'platform',
        setup: ({ onResolve }) =>
          onResolve({ filter: /^#/ }, ({ path }) => ({ path: modules[path] })),
      },
    ],
    logLevel: 'warning',
  });
}

/** @param {{ engines: string, types: boolean }} options `engines` is CMake's build folder */
export async function buildModule({ engines, types }) {
  mkdirSync(dist, { recursive: true });
  for (const name of BUILDS) {
    copyFileSync(join(engines, `engine-${name}.wasm`), join(dist, `engine-${name}.wasm`));
  }
  await Promise.all([
    bundle('node', engines, { node: 'index.ts', cli: 'cli/main.ts' }),
    bundle('browser', engines, { browser: 'index.ts' }),
  ]);
  chmodSync(join(dist, 'cli.js'), 0o755);
  if (types) {
    const emit = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck'];
    runPackage('tsc', ['-p', 'wasm', ...emit, '--outDir', join(dist, 'types')]);
  }
}
