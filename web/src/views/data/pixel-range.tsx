import type { ImageOptions } from 'bitpress';
import { PIXEL_RANGES } from '../../lib/describe';
import type { OpenModel } from '../../state/models';
import type { Choice } from '../../ui/choice';
import { NumbersField } from '../../ui/numbers-field';
import { Select } from '../../ui/select';

const RANGES: Choice<ImageOptions['range'] | 'own'>[] = [...PIXEL_RANGES, ['own', 'Mean and std']];

/** What settles the range while the user does not. */
function fallbackOf({ inspection: { inputs }, setup }: OpenModel): string {
  const isFromMetadata = setup.summary.value.value?.inputs.some(
    ({ image }) => image?.rangeSource === 'metadata',
  );
  if (isFromMetadata || inputs.some(({ normalization }) => normalization)) return 'From metadata';
  if (!inputs.some(({ type }) => type === 'float32')) return "From the input's type";
  return setup.summary.value.value?.labelled ? 'Find it from the labels' : 'Choose…';
}

export function PixelRange({ model, label }: { model: OpenModel; label: string }) {
  const { setup } = model;
  const image = setup.dataOptions.value.image ?? {};
  const used = setup.summary.value.value?.inputs.find((input) => input.image)?.image;
  const change = (part: ImageOptions) => setup.changeDataOptions({ image: { ...image, ...part } });

  function chooseRange(range: ImageOptions['range'] | 'own') {
    if (range === 'own')
      change({ range: undefined, mean: used?.mean ?? [0], std: used?.std ?? [1] });
    else change({ range, mean: undefined, std: undefined });
  }
  return (
    <>
      <Select
        label={label}
        value={image.mean ? 'own' : image.range}
        choices={[[undefined, fallbackOf(model)], ...RANGES]}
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
    </>
  );
}
