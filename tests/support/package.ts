// The main job, run from the package as a user installs it, outside the checkout.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { quantize } from 'bitpress';
import type { Browser } from 'playwright-core';
import { build, createServer, preview } from 'vite';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { exampleFiles, projectRoot, runIn } from './command.ts';
import { writeFiles } from './data.ts';
import { judge } from './judge.mjs';
import { launchChromium } from './site.mjs';

/** An install from git compiles the engine. */
const INSTALL_TIMEOUT_MS = 20 * 60_000;

const pageScript = (from: string) => `
  import { quantize } from '${from}';
  const load = async (name) => (await fetch(name)).blob();
  window.job = Promise.all([load('model.tflite'), load('samples.npy')])
    .then(([model, calibration]) => quantize(model, { calibration }))
    .then(({ model }) => [...model]);`;

const APP = {
  'package.json': '{ "private": true, "type": "module" }',
  'main.js': `
    import { quantize } from 'bitpress';
    await quantize('model.tflite', { calibration: 'samples.npy', output: 'from-node.tflite' });`,
  'typed.ts': `
    import { BitpressError, quantize, type Report } from 'bitpress';
    const { model, report } = await quantize(new Uint8Array(), { recipe: 'float16' });
    export const used: [number, Report, string] = [model.length, report, new BitpressError('io', '').kind];
    // @ts-expect-error A streamed result has no bytes.
    (await quantize('in', { output: 'out' })).model.length;`,
  'index.html': '<script type="module" src="page.js"></script>',
  'page.js': pageScript('bitpress'),
  'plain.html': `<script type="module">${pageScript('./node_modules/bitpress/wasm/dist/browser.js')}</script>`,
};

export async function succeed(folder: string, program: string, ...args: string[]) {
  const { code, stdout, stderr } = await runIn(folder, program, args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

export async function expectJobWithoutRuntime(folder: string) {
  expect(existsSync(join(folder, 'node_modules/@litertjs/core'))).toBe(false);
  const line = '--no bitpress quantize model.tflite -o small.tflite -c samples.npy';
  expect(await succeed(folder, 'npx', ...line.split(' '))).toMatch(
    /Not run on LiteRT: .* is not installed/,
  );
  expect(readFileSync(join(folder, 'small.tflite')).length).toBeLessThan(
    readFileSync(join(folder, 'model.tflite')).length / 2,
  );
}

/** `source` gives what follows `npm install`, and may use the app's folder to make it. */
export async function testInstalledPackage(source: (folder: string) => Promise<string>) {
  const inputs = await exampleFiles();
  const { model: expected } = await quantize(inputs['model.tflite'], {
    calibration: inputs['samples.npy'],
  });
  const resultIn = (name: string) => new Uint8Array(readFileSync(join(root, name)));
  let root: string;
  let browser: Browser;

  beforeAll(async () => {
    root = mkdtempSync(join(tmpdir(), 'bitpress-app-'));
    writeFiles(root, { ...APP, ...inputs });
    writeFiles(join(root, 'public'), inputs);
    await succeed(root, 'npm', 'install', '--prefer-offline', '--no-audit', await source(root));
    browser = await launchChromium();
  }, INSTALL_TIMEOUT_MS);

  afterAll(async () => {
    await browser?.close();
    rmSync(root, { recursive: true });
  });

  /** The browser's build may fuse multiply-adds, so its ranges can differ in the last bit. */
  async function expectPageToQuantize(
    server: Awaited<ReturnType<typeof preview | typeof createServer>>,
    path = '',
  ) {
    const page = await browser.newPage();
    try {
      await page.goto(server.resolvedUrls!.local[0] + path);
      const model = Uint8Array.from(await page.evaluate<number[]>('window.job'));
      const samples = [
        [{ type: 'float32', shape: [1, 8, 8, 3], data: new Float32Array(192).fill(0.5) }],
      ];
      const outputOf = async (file: Uint8Array) =>
        (await judge('litert.run', { model: file, samples }))[0][0];
      expect(model.length).toBe(expected.length);
      const [ours, fromNode] = [await outputOf(model), await outputOf(expected)];
      fromNode.data.forEach((value: number, at: number) =>
        expect(ours.data[at]).toBeCloseTo(value, 1),
      );
    } finally {
      await page.close();
      await server.close();
    }
  }

  const vite = () =>
    ({
      root,
      logLevel: 'error',
      server: { host: '127.0.0.1', port: 0 },
      preview: { port: 0 },
    }) as const;

  test('runs in Node, which exits when the job is done', async () => {
    await succeed(root, process.execPath, 'main.js');
    expect(resultIn('from-node.tflite')).toEqual(expected);
  });

  test('runs through npx, and checks the result on the optional runtime', async () => {
    const line = '--no bitpress quantize model.tflite -o from-npx.tflite --calibration samples.npy';
    expect(await succeed(root, 'npx', ...line.split(' '))).toMatch(/^LiteRT.js gives \d/m);
    expect(resultIn('from-npx.tflite')).toEqual(expected);
  });

  test('has every file that its README and its manual link to', () => {
    const home = join(root, 'node_modules/bitpress');
    const manual = readdirSync(join(home, 'docs')).filter((name) => name.endsWith('.md'));
    const pages = ['README.md', ...manual.map((name) => join('docs', name))];
    const targets = pages.flatMap((page) =>
      [...readFileSync(join(home, page), 'utf8').matchAll(/\]\((?!https?:)([^)#\s]+)[)#]/g)].map(
        ([, path]) => join(dirname(page), path),
      ),
    );
    expect(targets).toContain('docs/api.md');
    expect(targets.filter((path) => !existsSync(join(home, path)))).toEqual([]);
  });

  test('asks for the Node that sharp needs', () => {
    const nodeOf = (name: string) =>
      JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8')).engines
        .node;
    expect(nodeOf('bitpress')).toBe(nodeOf('sharp'));
  });

  test('has types that check without those of Node', async () => {
    const options = '--noEmit --strict --module nodenext --target es2022 typed.ts';
    await succeed(root, join(projectRoot, 'node_modules/.bin/tsc'), ...options.split(' '));
  });

  test('runs in a built Vite app', async () => {
    await build(vite());
    await expectPageToQuantize(await preview(vite()));
  });

  test("runs in Vite's development server", async () => {
    await expectPageToQuantize(await (await createServer(vite())).listen());
  });

  test('runs from a plain script tag', async () => {
    // Previewing the app's own folder serves its files as they are.
    await expectPageToQuantize(await preview({ ...vite(), build: { outDir: '.' } }), 'plain.html');
  });

  // Last, since it changes the app. A second install from git would link the engine again.
  test('with the optional runtime pruned, runs the default job and says so', async () => {
    await succeed(root, 'npm', 'prune', '--omit=optional', '--prefer-offline', '--no-audit');
    await expectJobWithoutRuntime(root);
  });
}
