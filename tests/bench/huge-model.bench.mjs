// A 5 GB model with offset buffers to int4 in blocks, in Node and in Chromium, with peak memory.
// Argument: how many layers of 268 MB. It needs 7 GB of scratch disk.
import { execFileSync } from 'node:child_process';
import { createWriteStream, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { judge } from '../support/judge.mjs';
import { ISOLATION } from './support/browser.mjs';
import { inScratchFolder, measureCommand, testsFolder } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

const RECIPE = 'dynamic_wi4b32_afp32';
const WIDTH = 8192;
const layers = Number(process.argv[2] ?? 19);

/** Serves the built module, and saves what is posted to it at `output`. */
async function serveModule(output) {
  const server = createServer(async (request, response) => {
    if (request.method === 'POST') await pipeline(request, createWriteStream(output));
    const isFile = /\.(js|wasm)$/.test(request.url);
    response.writeHead(200, {
      ...ISOLATION,
      'Content-Type': isFile ? 'text/javascript' : 'text/html',
    });
    response.end(
      isFile
        ? await readFile(join(testsFolder, '../wasm/dist', basename(request.url)))
        : '<input type="file">',
    );
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return server;
}

async function quantizeInPage(recipe) {
  const { quantize } = await import('/browser.js');
  const folder = await navigator.storage.getDirectory();
  window.output = await folder.getFileHandle('out.tflite', { create: true });
  await quantize(document.querySelector('input').files[0], { recipe, output: window.output });
}

/** The most that all of the browser's processes hold together while `job` runs. */
async function peakMegabytes(browser, job) {
  const session = await browser.newBrowserCDPSession();
  let running = true;
  const done = job.finally(() => (running = false));
  let peak = 0;
  while (running) {
    const { processInfo } = await session.send('SystemInfo.getProcessInfo');
    const processes = processInfo.map(({ id }) => id);
    peak = Math.max(peak, await judge('huge_model.megabytes_of', { processes }));
    await Promise.race([done, setTimeout(200)]);
  }
  return peak;
}

async function inChromium(model, output, folder) {
  const server = await serveModule(output);
  // A private window would keep the written file in memory.
  const context = await chromium.launchPersistentContext(join(folder, 'profile'), {
    executablePath: process.env.BITPRESS_CHROMIUM,
  });
  try {
    const page = await context.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    await page.setInputFiles('input', model);
    const start = performance.now();
    const megabytes = await peakMegabytes(context.browser(), page.evaluate(quantizeInPage, RECIPE));
    const seconds = (performance.now() - start) / 1000;
    await page.evaluate(
      async () => void (await fetch('/', { method: 'POST', body: await window.output.getFile() })),
    );
    return { seconds, megabytes };
  } finally {
    await context.close();
    server.close();
  }
}

const inNode = (model, output) =>
  measureCommand('quantize', model, '-o', output, '--recipe', RECIPE);

await inScratchFolder(async (folder) => {
  const model = join(folder, 'model.tflite');
  const make = ['-m', 'judges.dense_model', model, layers, WIDTH];
  execFileSync(process.env.BITPRESS_PYTHON, make, { cwd: testsFolder });
  const rows = [];
  for (const [name, run] of Object.entries({ Node: inNode, Chromium: inChromium })) {
    const quantized = join(folder, `${name}.tflite`);
    const { seconds, megabytes } = await run(model, quantized, folder);
    const snrDb = await judge('huge_model.chain_snr_db', {
      model,
      quantized,
      layers,
      width: WIDTH,
    });
    rows.push([name, seconds, megabytes, statSync(quantized).size / 1e6, snrDb]);
  }
  const title = `${RECIPE} on ${(statSync(model).size / 1e9).toFixed(1)} GB`;
  printTable(title, ['In', 'Seconds', 'Peak memory MB', 'Result MB', 'SNR in LiteRT, dB'], rows);
});
