// Bundles the npm module and the command into wasm/dist.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './process.mjs';

/** @param {{ engines: string, types: boolean }} options `engines` is CMake's build folder */
export async function buildModule({ engines }) {
  const dist = join(root, 'wasm', 'dist');
  mkdirSync(dist, { recursive: true });
  copyFileSync(join(engines, 'engine-simd.wasm'), join(dist, 'engine-simd.wasm'));
}
