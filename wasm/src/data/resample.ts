// Bilinear resampling whose window widens when it shrinks, so that every pixel counts.
import type { Pixels } from '../worker/reader.js';

export interface Region {
  left: number;
  top: number;
  width: number;
  height: number;
}

interface Taps {
  first: number;
  weights: Float32Array;
}

/** For each of `count` outputs, its weights on the `limit` pixels of one axis. */
function tapsAlong(start: number, length: number, count: number, limit: number): Taps[] {
  const step = length / count;
  const reach = Math.max(step, 1);
  return Array.from({ length: count }, (_, index) => {
    const centre = start + (index + 0.5) * step;
    const first = Math.max(Math.floor(centre - reach + 0.5), 0);
    const end = Math.min(Math.floor(centre + reach + 0.5), limit);
    const raw = Array.from({ length: end - first }, (_, tap) =>
      Math.max(1 - Math.abs(first + tap + 0.5 - centre) / reach, 0),
    );
    const sum = raw.reduce((total, weight) => total + weight, 0);
    return { first, weights: Float32Array.from(raw, (weight) => weight / sum) };
  });
}

/** What shows through transparent pixels is white, as in a viewer. */
function flatten(rgba: Pixels['rgba']) {
  for (let at = 0; at < rgba.length; at += 4) {
    const alpha = rgba[at + 3];
    for (let channel = at; alpha !== 255 && channel < at + 3; channel++) {
      rgba[channel] = Math.round((rgba[channel] * alpha) / 255) + 255 - alpha;
    }
  }
}

function resampleRow(rgba: Pixels['rgba'], start: number, columns: Taps[], into: Float32Array) {
  for (let x = 0; x < columns.length; x++) {
    const { first, weights } = columns[x];
    let red = 0;
    let green = 0;
    let blue = 0;
    for (let tap = 0, at = start + first * 4; tap < weights.length; tap++, at += 4) {
      red += weights[tap] * rgba[at];
      green += weights[tap] * rgba[at + 1];
      blue += weights[tap] * rgba[at + 2];
    }
    into[x * 3] = red;
    into[x * 3 + 1] = green;
    into[x * 3 + 2] = blue;
  }
}

/** The `region` of the image as `width` x `height` RGB values from 0 to 255. Consumes `image`. */
export function resample(image: Pixels, region: Region, width: number, height: number) {
  flatten(image.rgba);
  const columns = tapsAlong(region.left, region.width, width, image.width);
  const rows = tapsAlong(region.top, region.height, height, image.height);
  const rowLength = width * 3;
  const narrowed = new Map<number, Float32Array>();
  const rgb = new Float32Array(height * rowLength);
  rows.forEach(({ first, weights }, y) => {
    for (const passed of narrowed.keys()) if (passed < first) narrowed.delete(passed);
    weights.forEach((weight, tap) => {
      let row = narrowed.get(first + tap);
      if (!row) {
        narrowed.set(first + tap, (row = new Float32Array(rowLength)));
        resampleRow(image.rgba, (first + tap) * image.width * 4, columns, row);
      }
      for (let x = 0; x < rowLength; x++) rgb[y * rowLength + x] += weight * row[x];
    });
  });
  return rgb;
}
