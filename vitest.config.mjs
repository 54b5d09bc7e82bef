import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;

const project = (name, timeout) => ({
  test: {
    name,
    include: [`tests/${name}/**/*.test.ts`],
    testTimeout: timeout,
    hookTimeout: timeout,
    // Files share the loaded engine and the judges' process.
    isolate: false,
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
