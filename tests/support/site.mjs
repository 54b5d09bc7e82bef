// Serves the built page as a plain static host would, and starts browsers to visit it.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import puppeteer from 'puppeteer-core';

export const siteFolder = fileURLToPath(new URL('../../web/dist', import.meta.url));

const SUB_PATH = '/some/path/';
const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

/**
 * Under a sub-path, with no header but the content type. `served` lists the files that were asked
 * for, and a function in `edits` changes the file of its name on the way out.
 */
export async function serveSite(folder = siteFolder) {
  if (!existsSync(folder)) throw new Error('The page is not built: run `npm run build`.');
  const served = [];
  const edits = new Map();
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, 'http://localhost');
    const name = pathname.slice(SUB_PATH.length) || 'index.html';
    const path = join(folder, name);
    if (!pathname.startsWith(SUB_PATH) || !existsSync(path)) return response.writeHead(404).end();
    served.push(name);
    const bytes = await readFile(path);
    response.setHeader('Content-Type', TYPES[extname(name)] ?? 'application/octet-stream');
    response.end((await edits.get(name)?.(bytes)) ?? bytes);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}${SUB_PATH}`,
    folder,
    served,
    edits,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function programIn(setting) {
  if (process.env[setting]) return process.env[setting];
  throw new Error(`${setting} names no browser: run this through npm.`);
}

/** @param {string[]} args more switches */
export const launchChromium = (args = []) =>
  chromium.launch({
    executablePath: programIn('BITPRESS_CHROMIUM'),
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--disable-quic',
      '--no-first-run',
      ...args,
    ],
  });

/** Through Puppeteer, since Playwright cannot drive a stock Firefox ESR. */
export const launchFirefox = (downloadFolder, hasServiceWorkers = true) =>
  puppeteer.launch({
    browser: 'firefox',
    executablePath: programIn('BITPRESS_FIREFOX'),
    defaultViewport: { width: 1360, height: 900 },
    extraPrefsFirefox: {
      'browser.download.folderList': 2,
      'browser.download.dir': downloadFolder,
      'dom.serviceWorkers.enabled': hasServiceWorkers,
    },
  });
