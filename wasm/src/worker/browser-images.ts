import { checkPixels } from '../data/limits.js';
import type { Pixels } from './reader.js';

const PNG_BIT_DEPTH_AT = 24;
const EXIF_ORIENTATION = 0x0112;

const textAt = (bytes: Uint8Array, start: number, end: number) =>
  String.fromCharCode(...bytes.subarray(start, end));

/** A canvas would keep only the upper 8 bits. */
async function decodeDeepPng(bytes: Uint8Array): Promise<Pixels> {
  const header = new DataView(bytes.buffer, bytes.byteOffset);
  checkPixels(header.getUint32(16), header.getUint32(20));
  const { width, height, channels, data } = (await import('fast-png')).decode(bytes);
  const rgba = new Float32Array(width * height * 4).fill(255);
  for (let pixel = 0, at = 0; at < data.length; pixel += 4, at += channels) {
    for (let color = 0; color < 3; color++)
      rgba[pixel + color] = data[channels < 3 ? at : at + color] / 257;
    if (channels % 2 === 0) rgba[pixel + 3] = data[at + channels - 1] / 257;
  }
  return { width, height, rgba };
}

function orientationIn(exif: DataView): number {
  const isLittle = exif.getUint8(0) === 0x49;
  const directory = exif.getUint32(4, isLittle);
  for (let entry = 0; entry < exif.getUint16(directory, isLittle); entry++) {
    const at = directory + 2 + 12 * entry;
    if (exif.getUint16(at, isLittle) === EXIF_ORIENTATION) return exif.getUint16(at + 8, isLittle);
  }
  return 1;
}

/** Browsers differ on whether they turn a WebP, so its EXIF chunk is read here and then hidden. */
function takeWebpOrientation(bytes: Uint8Array): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (
    let at = 12;
    at + 8 < bytes.length;
    at += 8 + 2 * Math.ceil(view.getUint32(at + 4, true) / 2)
  ) {
    if (textAt(bytes, at, at + 4) !== 'EXIF') continue;
    bytes.set(new TextEncoder().encode('JUNK'), at);
    const start = at + (textAt(bytes, at + 8, at + 12) === 'Exif' ? 14 : 8);
    return orientationIn(new DataView(bytes.buffer, bytes.byteOffset + start));
  }
  return 1;
}

/** By EXIF orientation, from 1: where the stored x and y axes point. */
const TURNS = [
  [1, 0, 0, 1],
  [-1, 0, 0, 1],
  [-1, 0, 0, -1],
  [1, 0, 0, -1],
  [0, 1, 1, 0],
  [0, 1, -1, 0],
  [0, -1, -1, 0],
  [0, -1, 1, 0],
];

export async function decodeImage(bytes: Uint8Array<ArrayBuffer>): Promise<Pixels> {
  if (textAt(bytes, 1, 4) === 'PNG' && bytes[PNG_BIT_DEPTH_AT] === 16) return decodeDeepPng(bytes);
  const orientation = textAt(bytes, 8, 12) === 'WEBP' ? takeWebpOrientation(bytes) : 1;
  const bitmap = await createImageBitmap(new Blob([bytes]), { colorSpaceConversion: 'none' }).catch(
    (error) => {
      const isTiff = ['II*\0', 'MM\0*'].includes(textAt(bytes, 0, 4));
      throw isTiff ? new Error('this browser has no TIFF decoder; save it as PNG') : error;
    },
  );
  try {
    const [a, b, c, d] = TURNS[orientation - 1] ?? TURNS[0];
    const [width, height] = a === 0 ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
    checkPixels(width, height);
    const context = new OffscreenCanvas(width, height).getContext('2d', {
      willReadFrequently: true,
    });
    if (!context) throw new Error('the browser gives no canvas');
    context.setTransform(a, b, c, d, a + c < 0 ? width : 0, b + d < 0 ? height : 0);
    context.drawImage(bitmap, 0, 0);
    return { width, height, rgba: context.getImageData(0, 0, width, height).data };
  } finally {
    bitmap.close();
  }
}
