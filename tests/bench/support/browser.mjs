// A Chromium page in which `bitpress` and LiteRT.js can be imported.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { launchChromium } from '../../support/site.mjs';

const root = fileURLToPath(new URL('../../..', import.meta.url));
const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.wasm': 'application/wasm',
};
const imports = {
  bitpress: '/wasm/dist/browser.js',
  '@litertjs/core': '/node_modules/@litertjs/core/dist/index.js',
  '@litertjs/wasm-utils': '/node_modules/@litertjs/wasm-utils/dist/index.js',
};
const INDEX = `<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>`;

// These give the page threads, and timers of 5 microseconds rather than 100.
export const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/**
 * Calls `use({ call, share, cpuMs, workers, version })` and then closes the browser. `call(name, ...args)` runs an
 * export of `script`, a path in the project; `share(bytes)` gives a URL that the page can fetch;
 * `cpuMs()` gives the CPU time of the page and its workers so far; `workers()` lists their
 * scripts. `missing` matches paths that the server pretends not to have.
 */
export async function withBrowser(script, use, { isIsolated = true, missing = /^$/ } = {}) {
  const shared = new Map([['/index.html', INDEX]]);
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, 'http://localhost');
    const body =
      shared.get(pathname) ?? (await readFile(join(root, pathname)).catch(() => undefined));
    response.writeHead(body && !missing.test(pathname) ? 200 : 404, {
      ...(isIsolated && ISOLATION),
      'Content-Type': TYPES[extname(pathname)] ?? 'application/octet-stream',
    });
    response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
    const session = await browser.newBrowserCDPSession();
    return await use({
      version: `Chromium ${browser.version()}`,
      // As text, since Vitest would rewrite the import() of a function. The arguments must be JSON.
      call: (name, ...args) =>
        page.evaluate(
          `import('/${script}').then((all) => all.${name}(...${JSON.stringify(args)}))`,
        ),
      workers: () => page.workers().map((worker) => worker.url()),
      async cpuMs() {
        const { processInfo } = await session.send('SystemInfo.getProcessInfo');
        const renderers = processInfo.filter(({ type }) => type === 'renderer');
        return 1000 * renderers.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
      },
      share(bytes) {
        const url = `/shared/${shared.size}`;
        shared.set(url, bytes);
        return url;
      },
    });
  } finally {
    await browser.close();
    server.close();
  }
}
