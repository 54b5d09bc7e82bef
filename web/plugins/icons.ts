import { fileURLToPath } from 'node:url';
import sharp from 'sharp';
import type { Plugin } from 'vite';

const SOURCE = fileURLToPath(new URL('../public/icon.svg', import.meta.url));
const SOURCE_DENSITY = 600;
const SIDES = [192, 512];

const fileName = (side: number) => `icon-${side}.png`;

export const manifestIcons = SIDES.map((side) => ({
  src: fileName(side),
  sizes: `${side}x${side}`,
  type: 'image/png',
}));

/** Renders the PNG icons that installing asks for. */
export const icons = (): Plugin => ({
  name: 'icons',
  async generateBundle() {
    for (const side of SIDES) {
      const source = await sharp(SOURCE, { density: SOURCE_DENSITY })
        .resize(side)
        .png({ palette: true })
        .toBuffer();
      this.emitFile({ type: 'asset', fileName: fileName(side), source });
    }
  },
});
