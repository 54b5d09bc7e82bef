import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;

/** Tests compare the module's bytes with the command's, so they too run the relaxed SIMD build. */
function engineFlags() {
  if (process.env.BITPRESS_PLAIN_SIMD) {
    // Fails the module's probe, as a browser without relaxed SIMD does.
    return ['--import=data:text/javascript,WebAssembly.validate=()=>false'];
  }
  return process.versions.node.startsWith('20.') ? ['--experimental-wasm-relaxed-simd'] : [];
}

const project = (name, timeout) => ({
  test: {
    name,
    include: [`tests/${name}/**/*.test.ts`],
    testTimeout: timeout,
    hookTimeout: timeout,
    // Files share the loaded engine and the judges' process.
    isolate: false,
    execArgv: engineFlags(),
    // The built module runs as Node loads it, not through Vite.
    server: { deps: { external: [/wasm\/dist/] } },
  },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      project('node', 5 * MINUTE),
      project('browser', 5 * MINUTE),
      project('corpus', 20 * MINUTE),
    ],
  },
});
