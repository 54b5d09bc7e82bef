import { readFileSync } from 'node:fs';
import type { Plugin } from 'vite';

const PACKAGE = new URL('../../node_modules/@litertjs/core/', import.meta.url);
const BUILDS = ['litert_wasm_internal', 'litert_wasm_compat_internal'];

/** Serves LiteRT.js's runtime from our own origin. It finds its files by name, so these stay. */
export const litert = (): Plugin => ({
  name: 'litert',
  generateBundle() {
    for (const name of BUILDS.flatMap((build) => [`${build}.js`, `${build}.wasm`])) {
      const source = readFileSync(new URL(`wasm/${name}`, PACKAGE));
      this.emitFile({ type: 'asset', fileName: `litert/${name}`, source });
    }
  },
});
