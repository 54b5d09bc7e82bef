import type { ImageOptions, ImageSettings } from 'bitpress';
import type { OpenModel } from '../../state/models';
import type { Choice } from '../../ui/choice';
import { NumberField } from '../../ui/number-field';
import { NumbersField } from '../../ui/numbers-field';
import { Select } from '../../ui/select';
import { PixelRange } from './pixel-range';

const FITS: Choice<ImageOptions['fit']>[] = [
  ['stretch', 'Resize'],
  ['crop', 'Crop the middle'],
  ['pad', 'Pad'],
];
const COLORS: Choice<ImageOptions['color']>[] = [
  ['rgb', 'RGB'],
  ['bgr', 'BGR'],
  ['gray', 'Grey'],
];
const LAYOUTS: Choice<ImageOptions['layout']>[] = [
  ['channels-last', 'Last (NHWC)'],
  ['channels-first', 'First (NCHW)'],
];

/** `used` holds the defaults that the model gave; it is absent while the data has a fault. */
export function ImageFields({
  model,
  used,
}: {
  model: OpenModel;
  used: ImageSettings | undefined;
}) {
  const image = model.setup.dataOptions.value.image ?? {};
  const change = (part: ImageOptions) =>
    model.setup.changeDataOptions({ image: { ...image, ...part } });
  const { fit, color, layout, size } = { ...used, ...image };
  const { inputs } = model.inspection;
  const hasDynamicSize = inputs.some(({ shapeSignature }) => shapeSignature?.includes(-1, 1));

  const resize = (part: Partial<ImageSettings['size']>) =>
    change({
      size: { width: part.width ?? size?.width ?? 1, height: part.height ?? size?.height ?? 1 },
    });

  return (
    <div class="fields">
      <PixelRange model={model} label="Pixel range" />
      <Select
        label="Fit"
        value={fit}
        choices={FITS}
        onChange={(choice) => change({ fit: choice, padColor: undefined })}
      />
      {fit === 'pad' && (
        <NumbersField
          label="Pad with, of 0 to 255"
          value={image.padColor ?? [0]}
          onChange={(padColor) => change({ padColor })}
        />
      )}
      <Select
        label="Colour"
        value={color}
        choices={COLORS}
        onChange={(choice) => change({ color: choice })}
      />
      <Select
        label="Channels"
        value={layout}
        choices={LAYOUTS}
        onChange={(choice) => change({ layout: choice })}
      />
      {hasDynamicSize && (
        <>
          <NumberField
            label="Width"
            min={1}
            value={size?.width}
            onChange={(width) => resize({ width })}
          />
          <NumberField
            label="Height"
            min={1}
            value={size?.height}
            onChange={(height) => resize({ height })}
          />
        </>
      )}
    </div>
  );
}
