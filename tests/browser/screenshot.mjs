// Makes docs/screenshot.png from the built page: node tests/browser/screenshot.mjs
import { fileURLToPath } from 'node:url';
import sharp from 'sharp';
import { launchChromium, serveSite } from '../support/site.mjs';

const browser = await launchChromium();
const site = await serveSite();
const page = await browser.newPage({
  viewport: { width: 1400, height: 900 },
  deviceScaleFactor: 1.5,
  reducedMotion: 'reduce',
});

page.setDefaultTimeout(120_000);
await page.goto(site.url);
await page.getByRole('button', { name: 'Try an example' }).click();
await page.getByText('150 samples').waitFor();
await page.getByRole('button', { name: 'Quantize' }).click();
await page.getByRole('img', { name: 'Size by layer' }).locator('canvas').waitFor();
await page.getByRole('region', { name: 'Where they differ' }).getByRole('img').first().waitFor();
await page.getByText(/× faster/).waitFor();
await page.mouse.move(0, 0);

const path = fileURLToPath(new URL('../../docs/screenshot.png', import.meta.url));
await sharp(await page.screenshot())
  .png({ palette: true, dither: 0 })
  .toFile(path);
await browser.close();
site.stop();
