// Runs a benchmark's page script in this process. Import it before `bitpress`, which chooses its
// build when it loads.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { compileFunction } from 'node:vm';

const root = fileURLToPath(new URL('../../..', import.meta.url));

// As the command does. LiteRT.js then takes its relaxed build too.
if (process.versions.node.startsWith('20.') && !process.env.BITPRESS_PLAIN_SIMD)
  setFlagsFromString('--experimental-wasm-relaxed-simd');

/** LiteRT.js loads its engine as a web worker would. */
function importScripts(url) {
  const path = join(root, url);
  const body = `${readFileSync(path, 'utf8')}\nreturn ModuleFactory;`;
  const load = compileFunction(body, ['require', '__dirname']);
  globalThis.ModuleFactory = load(createRequire(path), dirname(path));
}

/** The counterpart of `withBrowser`. */
export async function withNode(script, use) {
  Object.assign(globalThis, { self: globalThis, importScripts });
  const exports = await import(pathToFileURL(join(root, script)));
  return use({
    version: `Node ${process.versions.node}`,
    call: (name, ...args) => exports[name](...args),
    share: (bytes) => URL.createObjectURL(new Blob([bytes])),
    cpuMs() {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1000;
    },
  });
}
