import { checkPixels } from '../data/limits.js';
import { ioError } from '../errors.js';
import type { Pixels } from './reader.js';

const BMP = { compressionAt: 30, runLengthCoded: [1, 2] };

/** sharp's names for the pixel types that it would silently clip to 0 to 255. */
const UNBOUNDED_TYPES: Record<string, string | undefined> = {
  char: 'int8',
  short: 'int16',
  int: 'int32',
  uint: 'uint32',
  float: 'float32',
  double: 'float64',
  complex: 'complex64',
  dpcomplex: 'complex128',
};

/** sharp has no BMP. */
async function decodeBmp(file: Buffer): Promise<Pixels> {
  checkPixels(Math.abs(file.readInt32LE(18)), Math.abs(file.readInt32LE(22)));
  if (BMP.runLengthCoded.includes(file.readUInt32LE(BMP.compressionAt))) {
    throw new Error('it is a run-length coded BMP; save it as PNG');
  }
  const { width, height, data, bitPP } = (await import('bmp-ts')).decode(file);
  // From ABGR, in which only 32 bits a pixel have an alpha.
  const rgba = data.swap32();
  for (let at = 3; bitPP < 32 && at < rgba.length; at += 4) rgba[at] = 255;
  return { width, height, rgba };
}

/** As browsers and Pillow mix inks, without a printer's profile. */
function fromCmyk(inks: Buffer): Uint8Array {
  for (let at = 0; at < inks.length; at += 4) {
    const paper = 1 - inks[at + 3] / 255;
    for (let ink = at; ink < at + 3; ink++) inks[ink] = Math.round((255 - inks[ink]) * paper);
    inks[at + 3] = 255;
  }
  return inks;
}

export async function decodeImage(bytes: Uint8Array): Promise<Pixels> {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (file.toString('latin1', 0, 2) === 'BM') return decodeBmp(file);
  const { default: sharp } = await import('sharp').catch((error) => {
    throw ioError("load the image decoder, 'sharp'", error);
  });
  // The limit is checked below, on the header alone, so that the message can give the size.
  const options = { ignoreIcc: true, failOn: 'error', limitInputPixels: false } as const;
  const image = sharp(bytes, options).autoOrient();
  const { space, depth, channels, ...stored } = await image.metadata();
  checkPixels(stored.width, stored.height);
  if (UNBOUNDED_TYPES[depth]) {
    throw new Error(
      `its pixels are ${UNBOUNDED_TYPES[depth]}, which has no fixed black and white; save the ` +
        'values that the model takes as .npy, or the picture with 8 or 16 unsigned bits',
    );
  }
  const isCmyk = space === 'cmyk' && channels === 4;
  const isDeep = depth === 'ushort' && !isCmyk;
  if (isCmyk) image.pipelineColourspace('cmyk').toColourspace('cmyk');
  else image.toColourspace(isDeep ? 'rgb16' : 'srgb').ensureAlpha();
  const { data, info } = await image
    .raw({ depth: isDeep ? 'ushort' : 'uchar' })
    .toBuffer({ resolveWithObject: true });
  const { width, height } = info;
  if (!isDeep) return { width, height, rgba: isCmyk ? fromCmyk(data) : data };
  const levels = new Float32Array(data.length / 2).map((_, at) => data.readUInt16LE(2 * at) / 257);
  return { width, height, rgba: levels };
}
