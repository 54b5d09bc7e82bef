// What a checkpoint says about an image model: how pictures become its input, and its classes.
import type { ImageOptions } from '../../types/data.js';
import type { PortInfo } from '../../types/inspection.js';
import { integerRange } from '../convert.js';
import { patternOf } from '../shapes.js';
import type { BindContext } from '../source.js';
import {
  type Checkpoint,
  COUNT,
  isFields,
  kindOf,
  NAME,
  type Settings,
  SWITCH,
} from './checkpoint.js';

export type PictureOptions = ImageOptions & { keptShare?: number };

type Size = Partial<Record<'width' | 'height' | 'shortest_edge', number>>;

const isPositive = (value: unknown) => typeof value === 'number' && value > 0;
const FACTOR = kindOf<number>('a number above 0', isPositive);
const MEANS = kindOf<number | number[]>('numbers', (value) =>
  [value].flat().every(Number.isFinite),
);
const DEVIATIONS = kindOf<number | number[]>('numbers above 0', (value) =>
  [value].flat().every(isPositive),
);
const SIZE = kindOf<number | Size>(
  'a size in pixels',
  (value) =>
    COUNT.accepts(value) ||
    (isFields(value) && Object.values(value).every((side) => COUNT.accepts(side ?? 1))),
);
const CLASSES = kindOf<Record<string, string | undefined>>(
  'a name for each class',
  (value) => isFields(value) && Object.values(value).every(NAME.accepts),
);

/** In older files a size is one number, which these processors take for the shorter side. */
const KEEPS_PROPORTIONS = /^(Bit|CLIP|ConvNext|Levit|MobileNet|MobileViT|PoolFormer)/;

/** ConvNeXt's processor crops nothing from this size on. */
const LEAST_UNCROPPED_SIZE = 384;

/** The processor computes (pixel * rescale_factor - mean) / std, and we (pixel - mean) / std. */
function scalingOf(settings: Settings): Pick<ImageOptions, 'mean' | 'std'> {
  const rescales = settings.get('do_rescale', SWITCH) ?? true;
  const factor = rescales ? (settings.get('rescale_factor', FACTOR) ?? 1 / 255) : 1;
  const offset = rescales && settings.get('rescale_offset', SWITCH) ? 1 : 0;
  const normalizes = settings.get('do_normalize', SWITCH) ?? true;
  const mean = normalizes ? settings.get('image_mean', MEANS) : 0;
  const std = normalizes ? settings.get('image_std', DEVIATIONS) : 1;
  // Each processor has defaults of its own, which the file does not tell.
  if (mean === undefined || std === undefined) return {};
  // EfficientNet's divides by the deviation a second time.
  const power = settings.get('include_top', SWITCH) ? 2 : 1;
  return {
    mean: [mean].flat().map((value) => (value + offset) / factor),
    std: [std].flat().map((value) => value ** power / factor),
  };
}

function framingOf(settings: Settings): Pick<PictureOptions, 'fit' | 'size' | 'keptShare'> {
  const processor =
    settings.get('image_processor_type', NAME) ?? settings.get('feature_extractor_type', NAME);
  const given = settings.get('size', SIZE) ?? {};
  const square = (side: number) => ({ width: side, height: side });
  const isEdge = KEEPS_PROPORTIONS.test(processor ?? '');
  const size: Size =
    typeof given !== 'number' ? given : isEdge ? { shortest_edge: given } : square(given);
  const edge = size.shortest_edge;
  const crop = settings.get('do_center_crop', SWITCH) && settings.get('crop_size', SIZE);
  const { width, height }: Size = typeof crop === 'number' ? square(crop) : crop || size;
  const final = width && height ? { width, height } : edge ? square(edge) : undefined;
  const share = settings.get('crop_pct', FACTOR);
  if (edge && share && !crop) {
    return edge < LEAST_UNCROPPED_SIZE
      ? { fit: 'crop', size: final, keptShare: Math.min(share, 1) }
      : { size: final };
  }
  const resized = edge ?? size.height;
  const keptShare = final && resized ? Math.min(final.height / resized, 1) : 1;
  return { fit: edge ? 'crop' : undefined, size: final, ...(keptShare < 1 && { keptShare }) };
}

/** The caller's options for the port's pictures, with the checkpoint's in place of those left out. */
export function pictureOptions(
  port: PortInfo,
  { image = {}, checkpoint }: BindContext,
): PictureOptions {
  const settings = checkpoint?.settings('preprocessor');
  if (!settings) return image;
  const { fit, keptShare, size } = framingOf(settings);
  const isFramed = image.fit !== undefined || image.padColor !== undefined;
  // A plain integer input takes the pixels themselves, and the model scales them.
  const isScaled = image.range !== undefined || (integerRange(port.type) && !port.scale);
  const scaling = isScaled ? {} : scalingOf(settings);
  const isOpenSize = patternOf(port).slice(-3).includes(-1);
  return {
    ...image,
    ...(!isFramed && { fit, keptShare }),
    size: image.size ?? (isOpenSize ? size : undefined),
    color: image.color ?? (settings.get('do_flip_channel_order', SWITCH) ? 'bgr' : undefined),
    mean: image.mean ?? scaling.mean,
    std: image.std ?? scaling.std,
  };
}

/** The classes in order: by their whole names, and by the first of each name's synonyms. */
export function classListsOf(checkpoint?: Checkpoint): string[][] {
  const byIndex = checkpoint?.settings('config')?.get('id2label', CLASSES);
  if (!byIndex) return [];
  const names = Object.keys(byIndex).map((_, index) => byIndex[index] ?? String(index));
  return [names, names.map((name) => name.split(',')[0])];
}
