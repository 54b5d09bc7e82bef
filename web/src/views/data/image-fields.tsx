import type { ImageOptions, ImageSettings } from 'bitpress';
import { changeDataOptions, dataOptions } from '../../state/data';
import type { OpenModel } from '../../state/models';
import type { Choice } from '../../ui/choice';
import { NumberField } from '../../ui/number-field';
import { NumbersField } from '../../ui/numbers-field';
import { Select } from '../../ui/select';

const FITS: Choice<ImageOptions['fit']>[] = [
  ['stretch', 'Resize'],
  ['crop', 'Crop the middle'],
  ['pad', 'Pad with black'],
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
const RANGES: Choice<ImageOptions['range'] | 'own'>[] = [
  ['0..1', '0 to 1'],
  ['-1..1', '-1 to 1'],
  ['0..255', '0 to 255'],
  ['imagenet', 'ImageNet'],
  ['own', 'Mean and std'],
];

/** `used` holds the defaults that the model gave; it is absent while the data has a fault. */
export function ImageFields({
  model,
  used,
}: {
  model: OpenModel;
  used: ImageSettings | undefined;
}) {
  const image = dataOptions.value.image ?? {};
  const change = (part: ImageOptions) => changeDataOptions({ image: { ...image, ...part } });
  const { fit, color, layout, size } = { ...used, ...image };
  const { inputs } = model.inspection;
  const fallback = inputs.some(({ normalization }) => normalization) ? 'From metadata' : 'Default';
  const hasDynamicSize = inputs.some(({ shapeSignature }) => shapeSignature?.includes(-1, 1));

  function chooseRange(range: ImageOptions['range'] | 'own') {
    if (range === 'own')
      change({ range: undefined, mean: used?.mean ?? [0], std: used?.std ?? [1] });
    else change({ range, mean: undefined, std: undefined });
  }
  const resize = (part: Partial<ImageSettings['size']>) =>
    change({
      size: { width: part.width ?? size?.width ?? 1, height: part.height ?? size?.height ?? 1 },
    });

  return (
    <div class="fields">
      <Select
        label="Pixel range"
        value={image.mean ? 'own' : image.range}
        choices={[[undefined, fallback], ...RANGES]}
        onChange={chooseRange}
      />
      {image.mean && image.std && (
        <>
          <NumbersField
            label="Mean, of 0 to 255"
            value={image.mean}
            onChange={(mean) => change({ mean })}
          />
          <NumbersField
            label="Std. deviation"
            value={image.std}
            onChange={(std) => change({ std })}
          />
        </>
      )}
      <Select
        label="Fit"
        value={fit}
        choices={FITS}
        onChange={(choice) => change({ fit: choice })}
      />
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
