// The page's speed and weight in Chromium: npm run bench -- page
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { buildModel } from 'bitpress';
import { corpus, npmModels } from '../support/corpus.mjs';
import { launchChromium, serveSite, siteFolder } from '../support/site.mjs';
import { printTable } from './support/measure.mjs';

const ROUNDS = 5;
const SCROLLED_FRAMES = 240;
const TENSORS = 20_000;

const pose = (size) => join(npmModels, '@mediapipe', 'pose', `pose_landmark_${size}.tflite`);
const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
const rows = [];
const report = (name, figure) => rows.push([name, figure]);

const browser = await launchChromium();
const site = await serveSite();

/** A first visit: nothing is cached, and the engine is not yet compiled. */
async function inFreshPage(work, serviceWorkers = 'block') {
  const context = await browser.newContext({
    viewport: { width: 1440, height: 900 },
    serviceWorkers,
  });
  context.setDefaultTimeout(600_000);
  const page = await context.newPage();
  await page.goto(site.url);
  const result = await work(page);
  await context.close();
  return result;
}

const open = (page, files) => page.locator('input[type=file]').first().setInputFiles(files);
const showTables = (page) => page.getByRole('navigation').getByText('Tables').click();

async function firstLoad(page) {
  await page.getByText('It now works offline too').waitFor();
  const names = [...new Set(site.served)].filter((name) => !name.startsWith('litert/'));
  const sizes = names.map((name) => gzipSync(readFileSync(join(siteFolder, name))).length);
  return sizes.reduce((total, size) => total + size);
}

/** By the page's own clock, from the choice of the file to the graph and then the table. */
async function timeOpening(page, file) {
  await page.evaluate(() => {
    const shown = (selector) =>
      new Promise(function look(resolve) {
        requestAnimationFrame(() => (document.querySelector(selector) ? resolve() : look(resolve)));
      });
    async function measure() {
      const started = performance.now();
      await shown('.graph > canvas:not([width="0"])');
      [...document.querySelectorAll('nav button')]
        .find((tab) => tab.innerText === 'Tables')
        .click();
      await shown('[role=gridcell]');
      return performance.now() - started;
    }
    addEventListener('change', () => (window.opening = measure()), { capture: true, once: true });
  });
  await open(page, file);
  return page.evaluate(() => window.opening);
}

async function longTasksWhileQuantizing(page) {
  await open(page, pose('full'));
  await page.getByRole('application').waitFor();
  await page.locator('input[webkitdirectory]').setInputFiles(join(corpus, 'data', 'photos'));
  await page.getByText('200 samples').waitFor();
  await page.getByLabel('Pixel range in training').selectOption({ label: '0 to 1' });
  await page.getByText('Choose a recipe').click();
  await page.getByRole('radio', { name: /^Small and fast/ }).check();
  await page.evaluate(() => {
    window.tasks = [];
    const note = (list) => window.tasks.push(...list.getEntries().map(({ duration }) => duration));
    new PerformanceObserver(note).observe({ type: 'longtask' });
  });
  await page.getByRole('button', { name: 'Quantize' }).click();
  const calibrating = page.getByRole('progressbar', { name: 'Measuring ranges' });
  await calibrating.waitFor();
  await calibrating.waitFor({ state: 'detached' });
  const whileCalibrating = await page.evaluate(() => window.tasks.splice(0));
  await page.getByRole('img', { name: 'Error by layer' }).locator('canvas').waitFor();
  await page.getByRole('region', { name: 'Where they differ' }).locator('canvas').last().waitFor();
  return [whileCalibrating, await page.evaluate(() => window.tasks)];
}

/** A chain of ADD ops, each with a constant. */
async function longModel() {
  const tensors = Array.from({ length: TENSORS + 1 }, (_, index) => ({
    name: `block_${index >> 1}/${index % 2 ? 'addend' : 'sum'}`,
    shape: [1, 4],
    data: index % 2 ? [index, 1, 2, 3] : undefined,
  }));
  const operators = Array.from({ length: TENSORS / 2 }, (_, op) => ({
    op: 'ADD',
    inputs: [2 * op, 2 * op + 1],
    outputs: [2 * op + 2],
  }));
  const bytes = await buildModel({
    subgraphs: [{ tensors, operators, inputs: [0], outputs: [TENSORS] }],
  });
  return { name: 'long.tflite', mimeType: 'application/octet-stream', buffer: Buffer.from(bytes) };
}

/** The time of each frame, when every one scrolls by a whole screen. */
async function scrollFrames(page) {
  await showTables(page);
  return page.getByRole('grid').evaluate(async (table, count) => {
    const frames = [];
    let before = await new Promise(requestAnimationFrame);
    while (frames.length < count) {
      table.scrollTop += table.clientHeight;
      const now = await new Promise(requestAnimationFrame);
      frames.push(now - before);
      before = now;
    }
    return frames;
  }, SCROLLED_FRAMES);
}

const seconds = (ms) => `${(ms / 1000).toFixed(2)} s`;
const longest = (tasks) =>
  tasks.length ? `${Math.max(...tasks).toFixed(0)} ms` : 'none over 50 ms';

const firstLoadBytes = await inFreshPage(firstLoad, 'allow');
report(
  'First load, gzip, with all kept for offline but LiteRT.js',
  `${(firstLoadBytes / 1e6).toFixed(2)} MB`,
);

const openings = [];
while (openings.length < ROUNDS)
  openings.push(await inFreshPage((page) => timeOpening(page, pose('heavy'))));
report(
  `pose_landmark_heavy to graph and table, median of ${ROUNDS}`,
  seconds(quantile(openings, 0.5)),
);

const [calibrating, afterwards] = await inFreshPage(longTasksWhileQuantizing);
report('Longest task while calibrating pose_full on 200 photos', longest(calibrating));
report('Longest task from then until the results are drawn', longest(afterwards));

const [opening, frames] = await inFreshPage(async (page) => [
  await timeOpening(page, await longModel()),
  await scrollFrames(page),
]);
report(`${TENSORS} tensors and ${TENSORS / 2} ops to graph and table`, seconds(opening));
report(
  'Frame time while scrolling them: median, 95th percentile, worst',
  [0.5, 0.95, 1].map((share) => `${quantile(frames, share).toFixed(1)} ms`).join(', '),
);

printTable(`The page in Chromium ${browser.version()}`, ['Measure', 'Figure'], rows);
await browser.close();
site.stop();
