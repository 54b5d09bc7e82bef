// Compares float arrays, which are never rescaled, with the range in the model's metadata.
import type { NdArray, Warning } from '../types/common.js';
import type { PortInfo } from '../types/inspection.js';
import { extremesOf, numbersOf } from './convert.js';
import { declaredRange } from './generated.js';
import { takesFloatImages } from './pixel-arrays.js';

/** Of the declared range: resizing overshoots a little, and real images span more than half. */
const SHARE = { margin: 0.1, leastSpan: 0.5 };

const rangeText = (ends: number[]) => `[${ends.map((end) => +end.toPrecision(4)).join(', ')}]`;

/** For an image input the code is 'image-range-contradicted', and a job refuses the samples. */
export function rangeWarning(port: PortInfo, arrays: NdArray[]): Warning | undefined {
  const declared = port.type === 'float32' && declaredRange(port);
  if (!declared || arrays.length === 0) return undefined;
  const [low, high] = declared;
  const [min, max] = extremesOf(arrays.flatMap((array) => extremesOf(numbersOf(array))));
  const margin = SHARE.margin * (high - low);
  const isInside = min >= low - margin && max <= high + margin;
  if (isInside && max - min > SHARE.leastSpan * (high - low)) return undefined;
  const message =
    `The samples for '${port.name}' lie in ${rangeText([min, max])}, but the model's metadata ` +
    `says it takes ${rangeText(declared)}. Float arrays are used as they are: scale them as ` +
    'the model expects';
  return takesFloatImages(port)
    ? {
        code: 'image-range-contradicted',
        message: `${message}. If they are right, overrule the metadata with --image-range (image.range).`,
      }
    : { code: 'data-range', message: `${message}.` };
}
