import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { siteFolder } from '../support/site.mjs';
import { EXAMPLE_MODEL, EXAMPLE_ZIP, expectToAgreeWithExample, fileOf } from './files.js';
import { slowModel } from './models.js';
import { INT8, PATIENCE, textOf, visit, type Visit } from './visit.js';

const WITH_SERVICE_WORKER = { serviceWorkers: 'allow' } as const;

const installed = (user: Visit) => user.page.getByText('It now works offline too').waitFor();

async function expectCheckedOnLiteRt(user: Visit) {
  await expect
    .poll(() => user.stat('Speed in this browser'), PATIENCE)
    .toMatch(/^([\d.]+× (faster|slower)|As fast|No figure)$/);
  const { runtime } = await user.downloadJson('Report');
  await textOf(user.card('Measurements')).toContain(`${runtime.snrDb.toFixed(1)} dB`);
  expect(runtime.status).toBe('pass');
  expect(runtime.snrDb).toBeGreaterThan(25);
}

describe('as an app', () => {
  test('it calibrates, quantizes, checks on LiteRT and downloads with the server stopped', async () => {
    const user = await visit(WITH_SERVICE_WORKER);
    await installed(user);
    user.site.stop();
    await expect(fetch(user.site.url)).rejects.toThrow();

    await user.page.reload();
    await user.button('Try an example').waitFor();
    await user.page.goto(`${user.site.url}?from=a-link#top`);
    await user.openExample();
    await user.page.getByRole('application', { name: /^Graph of 11 nodes/ }).waitFor();
    await user.quantize();
    await expectToAgreeWithExample(await user.download());
    await expectCheckedOnLiteRt(user);
  });

  test('an untouched first visit becomes isolated, and has threads offline until it cancels', async () => {
    const user = await visit(WITH_SERVICE_WORKER);
    await installed(user);
    expect(await user.page.evaluate('crossOriginIsolated')).toBe(true);
    user.site.stop();
    await user.page.addInitScript(() =>
      Object.defineProperty(navigator, 'hardwareConcurrency', { value: 3 }),
    );
    await user.page.reload();

    await user.drop(fileOf('slow.tflite', await slowModel()), EXAMPLE_ZIP);
    await user.choose('Pixel range in training', '0 to 1');
    await user.pick(INT8);
    await user.button('Quantize').click();
    const threads = () => user.page.workers().filter((one) => one.url().includes('pool-thread'));
    await expect.poll(threads, PATIENCE).toHaveLength(3);
    await user.button('Cancel').click();
    await expect.poll(threads, PATIENCE).toHaveLength(0);
    await user.button('Remove slow.tflite').waitFor();
    expect(await user.page.getByRole('alert').count()).toBe(0);
  });

  test('a first visit that has opened a model is not reloaded, and works on one thread', async () => {
    let release = () => {};
    const held = new Promise<void>((resolve) => (release = resolve));
    const user = await visit(WITH_SERVICE_WORKER, (site) =>
      site.edits.set('service-worker.js', (bytes: Buffer) => held.then(() => bytes)),
    );
    await user.openExample();
    release();
    // The page asks for this file only once it has decided against reloading.
    await expect.poll(() => user.site.served, PATIENCE).toContain('litert/litert_wasm_internal.js');
    await user.quantize();
    await expectToAgreeWithExample(await user.download());
    expect(await user.page.evaluate('crossOriginIsolated')).toBe(false);
  });

  test('it does not claim to work offline while LiteRT.js is still on its way', async () => {
    let release = () => {};
    const held = new Promise<void>((resolve) => (release = resolve));
    const user = await visit(WITH_SERVICE_WORKER, (site) =>
      site.edits.set('litert/litert_wasm_internal.js', (bytes: Buffer) => held.then(() => bytes)),
    );
    await expect.poll(() => user.site.served, PATIENCE).toContain('litert/litert_wasm_internal.js');
    await textOf(user.page.getByRole('main')).toContain('There is no server to trust');
    release();
    await installed(user);
  });

  test('the first screen takes files while the engine and the views are still on their way', async () => {
    let release = () => {};
    const held = new Promise<void>((resolve) => (release = resolve));
    const late = readdirSync(join(siteFolder, 'assets')).filter((name) =>
      /\.wasm$|^workbench.*\.js$/.test(name),
    );
    expect(late.join()).toMatch(/engine.*workbench/);
    const user = await visit({ colorScheme: 'light' }, ({ edits }) => {
      for (const name of late)
        edits.set(`assets/${name}`, (bytes: Buffer) => held.then(() => bytes));
    });
    await textOf(user.page.getByRole('main')).toMatch(/LiteRT[^.]*TensorFlow Lite/);
    await user.drop(EXAMPLE_ZIP);
    await user.page.getByText('Got shapes.zip').waitFor();
    await user.drop(EXAMPLE_MODEL);
    await textOf(user.card('Messages')).toContain('Opening shapes.tflite');
    await user.button('Switch to the dark theme').click();
    await user.button('Switch to the light theme').waitFor();
    release();
    await user.page.getByText('150 samples').waitFor();
  });

  test('no request leaves the origin, and the policy forbids one', async () => {
    const user = await visit();
    await user.openExample();
    expect(user.requests.filter((url) => url.includes('litert/'))).toEqual([]);
    await user.quantize();
    await expectCheckedOnLiteRt(user);
    for (const tab of ['Graph', 'Tables', 'Data', 'Recipe', 'Deploy']) await user.tab(tab);

    // The workers' own requests are in the list, so it would show one that strayed.
    expect(user.requests.some((url) => /litert_wasm.*\.wasm$/.test(url))).toBe(true);
    expect(user.requests.filter((url) => !url.startsWith(user.site.url))).toEqual([]);
    const policy = await user.page
      .locator('[http-equiv=Content-Security-Policy]')
      .getAttribute('content');
    const sources = policy!.split(';').flatMap((directive) => directive.trim().split(' ').slice(1));
    expect(policy).toContain("default-src 'none'");
    expect(new Set(sources)).toEqual(new Set(["'none'", "'self'", "'wasm-unsafe-eval'"]));
  });

  test('an update waits to be asked for, even when another tab takes it', async () => {
    const user = await visit(WITH_SERVICE_WORKER);
    await installed(user);
    await user.page.reload();
    await user.openExample();
    await user.quantize();
    const other = await user.page.context().newPage();
    await other.goto(user.site.url);

    user.site.edits.set('service-worker.js', (script: Buffer) => `${script}\n// The next version.`);
    await user.page.evaluate(
      async () => void (await (await navigator.serviceWorker.ready).update()),
    );
    await textOf(user.card('Messages')).toContain('A new version is ready');
    await Promise.all([
      other.waitForEvent('load'),
      other.getByRole('button', { name: 'Reload' }).click(),
    ]);

    await user.page.bringToFront();
    await expectToAgreeWithExample(await user.download());
    await user.button('Close my work and reload').click();
    await user.button('Try an example').waitFor();
    expect(await user.card('Messages').innerText()).toBe('');
  });

  test('it can be installed, and opens the models that the system launches it with', async () => {
    const user = await visit(WITH_SERVICE_WORKER);
    await installed(user);
    const session = await user.page.context().newCDPSession(user.page);
    const { errors, data } = await session.send('Page.getAppManifest');
    expect(errors).toEqual([]);
    expect(Object.values(JSON.parse(data!).file_handlers[0].accept).flat()).toContain('.tflite');
    const { installabilityErrors } = await session.send('Page.getInstallabilityErrors');
    // A test's browser context is an incognito one, and nothing can be installed from that.
    expect(installabilityErrors.filter(({ errorId }) => errorId !== 'in-incognito')).toEqual([]);

    await user.page.addInitScript(
      (bytes) => {
        const files = [
          { getFile: async () => new File([Uint8Array.from(bytes)], 'launched.tflite') },
        ];
        Object.defineProperty(window, 'launchQueue', {
          value: { setConsumer: (consume: any) => consume({ files }) },
        });
      },
      [...readFileSync(EXAMPLE_MODEL)],
    );
    await user.page.reload();
    await user.button('Remove launched.tflite').waitFor();
  });
});
