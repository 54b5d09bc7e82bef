import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { readSamples, run, type ImageOptions, type NdArray } from 'bitpress';
import { build } from 'esbuild';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { snrDb } from '../support/arrays.mjs';
import { judge } from '../support/judge.mjs';
import { denseFiles, fileOf, folderOf } from './files.js';
import { echoModel, SAMPLES } from './models.js';
import { INT8, textOf, visit, type Visit } from './visit.js';

/** Smooth, so that two ways to resize it agree, and unlike itself in every channel and direction. */
function slopes() {
  const [width, height] = [64, 32];
  const levels = Array.from({ length: width * height }, (_, at) => {
    const [x, y] = [at % width, Math.floor(at / width)];
    return [4 * x, 8 * y, 250 - 2 * x - 3 * y];
  });
  return sharp(Uint8Array.from(levels.flat()), { raw: { width, height, channels: 3 } })
    .png()
    .toBuffer();
}

async function codeFor(user: Visit, platform: string) {
  await user.tab('Deploy');
  await user.pick(platform);
  return user.page.getByRole('group', { name: `Code for ${platform}` }).innerText();
}

async function inPython(
  user: Visit,
  files: Record<string, Uint8Array>,
  input: Uint8Array | NdArray,
) {
  const folder = folderOf({ ...files, 'call.py': await codeFor(user, 'Python') })();
  return (await judge('snippets.predict', { folder, inputs: [input] }))[0].data;
}

/** On a page of its own, served in place of the site's, with the site's copy of LiteRT.js. */
async function onTheWeb(user: Visit, name: string, model: Uint8Array, picture: Uint8Array) {
  const resolveDir = fileURLToPath(new URL('.', import.meta.url));
  const stdin = { contents: await codeFor(user, 'Web'), resolveDir };
  const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false });
  const page = await user.page.context().newPage();
  const served = {
    'app.html': '',
    'call.js': outputFiles[0].text,
    [encodeURIComponent(name)]: Buffer.from(model),
  };
  for (const [path, body] of Object.entries(served)) {
    const contentType = path.endsWith('.js') ? 'text/javascript' : 'text/html';
    await page.route(
      (url) => url.href === user.site.url + path,
      (route) => route.fulfill({ body, contentType }),
    );
  }
  await page.goto(`${user.site.url}app.html`);
  const values = await page.evaluate<number[]>(`(async () => {
    const { predict } = await import('./call.js');
    const picture = await createImageBitmap(new Blob([Uint8Array.of(${picture.join()})]));
    return [...(await predict(picture))[0]];
  })()`);
  await page.close();
  return values;
}

describe('the code to call a result', () => {
  test.each<[number[], string[], ImageOptions]>([
    [
      [1, 16, 24, 3],
      ['ImageNet', 'Crop the middle', 'BGR'],
      { range: 'imagenet', fit: 'crop', color: 'bgr' },
    ],
    [[1, 3, 16, 16], ['-1 to 1', 'Pad', 'RGB'], { range: '-1..1', fit: 'pad', padColor: [114] }],
    [[1, 16, 16, 1], ['0 to 1', 'Resize', 'Grey'], { range: '0..1' }],
  ])('prepares a picture as the samples were, for %j with %j', async (shape, choices, image) => {
    const [model, png] = [await echoModel(shape), await slopes()];
    const user = await visit();
    await user.drop(fileOf('it\'s "$mine" #1.tflite', model), fileOf('slopes.png', png));
    await user.tab('Data');
    for (const [at, field] of ['Pixel range', 'Fit', 'Colour'].entries())
      await user.choose(field, choices[at]);
    if (image.padColor) {
      await user.field('Pad with, of 0 to 255').fill(image.padColor.join());
      await user.page.keyboard.press('Enter');
    }
    await user.allowDegradedAhead();
    await user.choose('Input type', 'uint8');
    await user.choose('Output type', 'uint8');
    await user.quantize(INT8);
    await textOf(user.card('How to call it')).toMatch(
      /the picture to \d+×16[^]*as \(pixel - [^]*\) \/ /,
    );
    if (image.range === 'imagenet')
      await textOf(user.card('How to call it')).toContain('[103.53, 116.28, 123.675]');

    const result = await user.download();
    const android = await codeFor(user, 'Android');
    const name = 'it\'s "$mine" #1_static_wi8_ai8_uint8_in_uint8_out.tflite';
    const [{ inputs }] = await readSamples(model, { name: 'slopes.png', contents: png }, { image });
    expect(snrDb(inputs[0].data, await inPython(user, { [name]: result }, png))).toBeGreaterThan(
      30,
    );
    expect(snrDb(inputs[0].data, await onTheWeb(user, name, result, png))).toBeGreaterThan(30);
    expect(android).toContain(String.raw`open("it's \u0022\u0024mine\u0022 #1_`);
    expect(android).toMatch(/^ +\/\/ picture\?raise SystemExit\(1\) # \?throw 1;: uint8/m);
  });

  test('prepares a picture as a checkpoint says, which may crop a margin', async () => {
    const [model, png] = [await echoModel([1, 16, 16, 3]), await slopes()];
    const settings = {
      ...{ size: { shortest_edge: 32 }, do_center_crop: true, crop_size: 16 },
      ...{ image_mean: 0.5, image_std: 0.5 },
    };
    const checkpoint = folderOf({
      'vit/config.json': '{}',
      'vit/preprocessor_config.json': JSON.stringify(settings),
    })('vit');
    const user = await visit();
    await user.drop(fileOf('echo.tflite', model), fileOf('slopes.png', png), checkpoint);
    await user.page.getByText('1 sample', { exact: true }).waitFor();
    const [{ inputs }] = await readSamples(
      model,
      { name: 'slopes.png', contents: png },
      { checkpoint },
    );
    expect(await codeFor(user, 'Android')).toContain('Keep the middle 50% of each side');
    expect(await user.field('Pixel range in training').count()).toBe(0);
    const fromPython = await inPython(user, { 'echo.tflite': model }, png);
    expect(snrDb(inputs[0].data, fromPython)).toBeGreaterThan(30);
    expect(snrDb(inputs[0].data, await onTheWeb(user, 'echo.tflite', model, png))).toBeGreaterThan(
      30,
    );
  });

  test('converts arrays to and from int8, which the web does not take', async () => {
    const [model, samples] = await denseFiles(1);
    const user = await visit();
    await user.open(SAMPLES, model, samples);
    await user.quantize(INT8);
    const [name, result] = [await user.downloadName(), await user.download()];
    const [{ inputs }] = await readSamples(readFileSync(model), samples, { count: 1 });
    const [[expected]] = await run(result, [inputs]);
    expect(
      snrDb(expected.data, await inPython(user, { [name]: result }, inputs[0])),
    ).toBeGreaterThan(35);
    await user.pick('Web');
    await textOf(user.card('Call it from your app')).toContain('takes no int8');
  });
});
