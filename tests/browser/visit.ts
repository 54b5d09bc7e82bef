// One visit to the page, and the steps that a user takes in it.
import { readFile } from 'node:fs/promises';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { launchChromium, serveSite } from '../support/site.mjs';

/** A heap of 512 MiB, as on a small phone, so that a test can really run out of memory. */
const SMALL_HEAP = '--js-flags=--wasm-max-mem-pages=8192';
export const PATIENCE = { timeout: 90_000 };
export const PHONE = { width: 390, height: 844 };
export const INT8 = /^Small and fast/;
export const INT4 = /^Less exact/;
export const PASSED = 'Does the same job';

let chromium: Browser;

export async function startBrowser() {
  chromium = await launchChromium([SMALL_HEAP]);
}

export const stopBrowser = () => chromium.close();

export class Visit {
  constructor(
    readonly page: Page,
    readonly site: Awaited<ReturnType<typeof serveSite>>,
  ) {}

  button = (name: string | RegExp) => this.page.getByRole('button', { name, exact: true });
  card = (name: string) => this.page.getByRole('region', { name, exact: true });
  field = (name: string) => this.page.getByLabel(name, { exact: true });
  choose = (name: string, label: string) => this.field(name).selectOption({ label });
  tab = (name: string) => this.page.getByRole('navigation').getByText(name).click();
  stat = (name: string) =>
    this.page.getByRole('group', { name, exact: true }).locator('strong').innerText();

  /** A text names any radio button. A pattern names a preset, whose list is opened for it. */
  async pick(name: string | RegExp) {
    const closed = this.page.locator('details:not([open]) > summary', {
      hasText: 'Choose a recipe',
    });
    if (name instanceof RegExp) {
      await this.page.getByText('Choose a recipe').first().waitFor();
      if ((await closed.count()) > 0) await closed.click();
    }
    await this.page.getByRole('radio', { name, exact: true }).check();
  }

  get setup() {
    return this.page.getByRole('complementary', { name: 'Setup' });
  }

  get title() {
    return this.card('Summary').getByRole('heading');
  }

  get details() {
    return this.page.getByRole('complementary', { name: 'Details' });
  }

  /** As from the desktop: the browser itself reads the files and folders. */
  async drop(...files: string[]) {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files, dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
      await session.send('Input.dispatchDragEvent', { type, x: 200, y: 400, data });
    }
  }

  async openExample() {
    await this.button('Try an example').click();
    await this.page.getByText('150 samples').waitFor();
  }

  /** Waits for the result that `action` makes; a failure's message fails the test. */
  async makeResult(action: () => Promise<unknown>) {
    const models = this.field('Model on show').locator('option');
    const made = models.nth(Math.max(1, await models.count()));
    await action();
    await made.or(this.page.getByRole('alert')).first().waitFor({ state: 'attached' });
    expect(await this.page.getByRole('alert').allInnerTexts()).toEqual([]);
    await this.card('Summary').waitFor();
  }

  /** With the preset that is chosen, or else the one given. */
  async quantize(preset?: RegExp) {
    if (preset) await this.pick(preset);
    await this.makeResult(() => this.button('Quantize').click());
  }

  /** Drops the files, and waits until the samples among them are read. */
  async open(samples: number, ...files: string[]) {
    await this.drop(...files);
    await this.page.getByText(new RegExp(`^${samples} samples(, labelled)?$`)).waitFor();
  }

  /** Picks files with the button of that name. */
  async pickFiles(button: string, ...files: string[]) {
    const chooser = this.page.waitForEvent('filechooser');
    await this.page.getByRole('main').getByRole('button', { name: button, exact: true }).click();
    await (await chooser).setFiles(files);
  }

  idle = () => this.page.getByRole('progressbar').first().waitFor({ state: 'detached' });
  snr = async () => parseFloat(await this.stat('Output SNR'));

  focused = () =>
    this.page.evaluate(() => {
      const { tagName, ariaLabel, textContent } = document.activeElement!;
      return tagName === 'BODY' ? 'nothing' : (ariaLabel ?? textContent);
    });

  allowDegraded = () =>
    this.card('Summary').getByRole('switch', { name: 'Allow degraded results' }).check();

  async allowDegradedAhead() {
    await this.setup.getByText('More options').click();
    await this.setup.getByRole('switch', { name: 'Allow degraded results' }).check();
  }

  async downloadName(button = 'Download model') {
    const started = this.page.waitForEvent('download');
    await this.button(button).click();
    return (await started).suggestedFilename();
  }

  async download(button: string | RegExp = /^Download (model|anyway)$/) {
    const started = this.page.waitForEvent('download');
    await this.page.getByRole('main').getByRole('button', { name: button, exact: true }).click();
    return readFile(await (await started).path());
  }

  /** The dialog is the system's, which no test can click; the file that it hands over is real. */
  async savePickedFiles() {
    await this.page.addInitScript(() => {
      (window as any).showSaveFilePicker = async ({ suggestedName }: any) =>
        ((window as any).saved = await (
          await navigator.storage.getDirectory()
        ).getFileHandle(suggestedName, { create: true }));
    });
    await this.page.reload();
  }

  savedFile = async () =>
    Uint8Array.from(
      await this.page.evaluate(async () => [
        ...new Uint8Array(await (await (window as any).saved.getFile()).arrayBuffer()),
      ]),
    );

  downloadJson = async (button: string) => JSON.parse(String(await this.download(button)));

  async selectRow(text: string) {
    await this.tab('Tables');
    await this.page.getByRole('gridcell', { name: text, exact: true }).first().click();
  }
}

/** Every visit also fails on an uncaught error, a breach of the CSP or a request to elsewhere. */
export async function visit(
  options: BrowserContextOptions = {},
  prepare?: (site: Visit['site']) => void,
) {
  const site = await serveSite();
  prepare?.(site);
  const viewport = { width: 1360, height: 900 };
  const context = await chromium.newContext({
    viewport,
    serviceWorkers: 'block',
    reducedMotion: 'reduce',
    ...options,
  });
  context.setDefaultTimeout(PATIENCE.timeout);
  const requests: string[] = [];
  const faults: string[] = [];
  context.on('request', (request) => requests.push(request.url()));
  context.on('weberror', (error) => faults.push(String(error.error())));
  context.on('console', (message) => {
    if (/Content.Security.Policy/.test(message.text())) faults.push(message.text());
  });
  onTestFinished(async () => {
    await context.close();
    site.stop();
    expect(faults).toEqual([]);
    expect(
      requests.filter(
        (url) => !url.replace(/^blob:/, '').startsWith(new URL(site.url).origin + '/'),
      ),
    ).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(site.url);
  return Object.assign(new Visit(page, site), { requests });
}

/** Retries until the element's text matches. */
export const textOf = (locator: Locator) => expect.poll(() => locator.innerText(), PATIENCE);
