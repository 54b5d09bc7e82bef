// What the module does otherwise in a browser than in Node must give the same results.
import { createHash } from 'node:crypto';
import { quantize, readSamples, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { withBrowser } from '../bench/support/browser.mjs';
import { unevenChain } from '../node/accuracy/networks.ts';
import {
  largestDifference,
  named,
  passThrough,
  randomPixels,
  valuesOf,
  wideModel,
} from '../support/data.ts';
import { judge } from '../support/judge.mjs';
import { comparison, wideSamples } from '../support/runtime-faults.ts';
import { PATIENCE } from './visit.js';

const PAGE = 'tests/browser/module-page.mjs';

test('images become the same inputs as in Node', async () => {
  const model = await passThrough({ x: { shape: [1, 5, 4, 3] } });
  const variants = await judge('data_files.image_variants', { pixels: randomPixels(12, 16) });
  const image = { fit: 'crop', range: '0..255' } as const;
  await withBrowser(PAGE, async ({ call, share }: any) => {
    for (const name of Object.keys(variants)) {
      const { file } = variants[name];
      if (/\.tiff?$/.test(name)) {
        const refused = call('preprocess', share(model), name, share(file), image);
        await expect(refused).rejects.toThrow(RegExp(`${name}.*no TIFF decoder`));
        continue;
      }
      const inNode = valuesOf(await readSamples(model, named(name, file), { image }));
      const inPage = await call('preprocess', share(model), name, share(file), image);
      expect(largestDifference(inPage, inNode), name).toBeLessThanOrEqual(
        /exif|progressive|cmyk/.test(name) ? 1 : 0,
      );
    }
  });
});

test('two threads stream a Blob to a file handle, and paths are refused', async () => {
  const model = await wideModel();
  const options = { recipe: 'dynamic_wi4b32_afp32', jobs: 2 };
  const expected = createHash('sha256')
    .update((await quantize(model, options)).model)
    .digest();
  await withBrowser(PAGE, async ({ call, share }: any) => {
    expect(await call('quantizeToFileHandle', share(model), options)).toEqual([...expected]);
    expect(await call('refusalOfPath')).toEqual({
      kind: 'bad-argument',
      message: expect.stringContaining('only in Node'),
    });
  });
});

test('the official runtime checks a result, once the page says where it is', async () => {
  const [original, wrong] = [await comparison(), await comparison(2)];
  await withBrowser(PAGE, async ({ call, share }: any) => {
    const check = (result: Uint8Array, folder?: string) =>
      call('checkInPage', share(original), share(result), share(toNpy(wideSamples)), folder);
    const folder = '/node_modules/@litertjs/core/wasm/';
    expect(await check(original, folder)).toMatchObject({ status: 'pass', snrDb: 200 });
    expect(await check(wrong, folder)).toMatchObject({ status: 'fail', cause: 'disagreement' });
    expect(await check(wrong)).toMatchObject({ status: 'skipped', cause: 'not-installed' });
  });
});

const SEARCH = {
  ...{ recipe: 'static_wi8_ai8', effort: 'best' },
  ...{ calibration: { random: 12 }, allowDegraded: true },
};

const poolThreads = (workers: string[]) => workers.filter((url) => url.includes('pool-thread'));

test('an isolated page searches on threads, and any other gives the same bytes on one', async () => {
  const model = await unevenChain();
  const onThreads = await withBrowser(PAGE, async ({ call, share, workers }: any) => {
    const digest = await call('quantizeToFileHandle', share(model), { ...SEARCH, jobs: 3 });
    await expect.poll(() => poolThreads(workers()), PATIENCE).toHaveLength(3);
    return digest;
  });
  const searchAlone = async ({ call, share, workers }: any) => {
    expect(await call('defaultThreads')).toBe(1);
    expect(await call('quantizeToFileHandle', share(model), { ...SEARCH, jobs: 3 })).toEqual(
      onThreads,
    );
    expect(poolThreads(workers())).toEqual([]);
  };
  await withBrowser(PAGE, searchAlone, { isIsolated: false });
});

test('a thread that cannot start ends its job, and the next job works', async () => {
  const model = await unevenChain();
  const searchTwice = async ({ call, share }: any) => {
    const search = (jobs: number) =>
      call('quantizeToFileHandle', share(model), { ...SEARCH, jobs });
    await expect(search(2)).rejects.toThrow('its script did not load');
    expect(await search(1)).toHaveLength(32);
  };
  await withBrowser(PAGE, searchTwice, { missing: /pool-thread/ });
});
