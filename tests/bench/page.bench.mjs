// The page's speed and weight in Chromium: npm run bench -- page
// An argument names another build's web/dist, which is then measured in turn with this one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { buildModel } from 'bitpress';
import { corpus, npmModels } from '../support/corpus.mjs';
import { launchChromium, serveSite } from '../support/site.mjs';
import { median, printTable } from './support/measure.mjs';

const ROUNDS = 5;
const SLOW_ROUNDS = 3;
const SCROLLED_FRAMES = 240;
const TENSORS = 20_000;

const pose = (size) => join(npmModels, '@mediapipe', 'pose', `pose_landmark_${size}.tflite`);
const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

const browser = await launchChromium();
const [otherFolder] = process.argv.slice(2);
const sites = [await serveSite(), ...(otherFolder ? [await serveSite(otherFolder)] : [])];

/** A first visit: nothing is cached, and the engine is not yet compiled. */
async function inFreshPage(site, work, serviceWorkers) {
  const context = await browser.newContext({
    viewport: { width: 1440, height: 900 },
    serviceWorkers,
  });
  context.setDefaultTimeout(600_000);
  const page = await context.newPage();
  await page.goto(site.url);
  const result = await work(page, site);
  await context.close();
  return result;
}

/** For each site, what `work` gave in each round. The sites take turns, so that a load meets both. */
async function onEachSite(work, rounds, serviceWorkers = 'block') {
  const results = sites.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, site] of sites.entries())
      results[at].push(await inFreshPage(site, work, serviceWorkers));
  }
  return results;
}

const open = (page, files) => page.locator('input[type=file]').first().setInputFiles(files);
const showTables = (page) => page.getByRole('navigation').getByText('Tables').click();

async function firstLoad(page, site) {
  await page.getByText('It now works offline too').waitFor();
  const names = [...new Set(site.served)].filter((name) => !name.startsWith('litert/'));
  const sizes = names.map((name) => gzipSync(readFileSync(join(site.folder, name))).length);
  return sizes.reduce((total, size) => total + size);
}

/** The page's HTML shows nothing, so its first paint is that of the first screen with its buttons. */
const timeFirstScreen = (page) =>
  page.evaluate(
    () =>
      new Promise((resolve) =>
        new PerformanceObserver((list) => {
          const [paint] = list.getEntriesByName('first-contentful-paint');
          if (paint) resolve(paint.startTime);
        }).observe({ type: 'paint', buffered: true }),
      ),
  );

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
  // An older build lists its recipes openly.
  for (const closed of await page.getByText('Choose a recipe').all()) await closed.click();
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

const rows = [];
const report = (name, results, figureOf) => rows.push([name, ...results.map(figureOf)]);
const seconds = (times) => `${(median(times) / 1000).toFixed(2)} s`;

const longest = (tasks) =>
  tasks.length ? `${Math.max(...tasks).toFixed(0)} ms` : 'none over 50 ms';

report(
  'First load, gzip, with all kept for offline but LiteRT.js',
  await onEachSite(firstLoad, 1, 'allow'),
  ([bytes]) => `${(bytes / 1e6).toFixed(2)} MB`,
);
report(
  `To the first screen, median of ${ROUNDS}`,
  await onEachSite(timeFirstScreen, ROUNDS),
  seconds,
);
report(
  `pose_landmark_heavy to graph and table, median of ${ROUNDS}`,
  await onEachSite((page) => timeOpening(page, pose('heavy')), ROUNDS),
  seconds,
);

const tasks = await onEachSite(longTasksWhileQuantizing, 1);
report('Longest task while calibrating pose_full on 200 photos', tasks, ([[calibrating]]) =>
  longest(calibrating),
);
report('Longest task from then until the results are drawn', tasks, ([[, afterwards]]) =>
  longest(afterwards),
);

const long = await longModel();
const large = await onEachSite(
  async (page) => ({ opening: await timeOpening(page, long), frames: await scrollFrames(page) }),
  SLOW_ROUNDS,
);
report(
  `${TENSORS} tensors and ${TENSORS / 2} ops to graph and table, median of ${SLOW_ROUNDS}`,
  large,
  (rounds) => seconds(rounds.map(({ opening }) => opening)),
);
report('Frame time while scrolling them: median, 95th percentile, worst', large, (rounds) => {
  const all = rounds.flatMap(({ frames }) => frames);
  return [0.5, 0.95, 1].map((share) => `${quantile(all, share).toFixed(1)} ms`).join(', ');
});

const header = ['Measure', 'This build', ...(otherFolder ? ['The other'] : [])];
printTable(`The page in Chromium ${browser.version()}`, header, rows);
await browser.close();
for (const site of sites) site.stop();
