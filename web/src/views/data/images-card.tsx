import { previewImages } from 'bitpress';
import { formatNumber } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { Card } from '../../ui/card';
import { Loaded } from '../../ui/loaded';
import { ImageFields } from './image-fields';
import { Preview } from './preview';

const PREVIEWS = 10;

export function ImagesCard({ model }: { model: OpenModel }) {
  const summary = model.setup.summary.value;
  const input = summary.value?.inputs.find(({ image }) => image);
  const options = model.setup.dataOptions.value;
  const previews = useAsync(
    () =>
      input &&
      summary.value &&
      previewImages(summary.value.model, summary.value.input, {
        ...options,
        maxSamples: PREVIEWS,
        count: PREVIEWS,
      }),
    [input],
  );
  // The controls must outlive an error that they caused, or that only they can fix.
  const mayHelp = summary.error && (options.image ?? /image/i.test(summary.error.message));
  if (!input && !mayHelp) return null;

  const { value = [] } = previews;
  const [low, high] = [
    Math.min(...value.map(({ min }) => min)),
    Math.max(...value.map(({ max }) => max)),
  ];
  const range =
    value.length > 0 && !summary.value?.needsImageRange
      ? ` It gets values from ${formatNumber(low, 3)} to ${formatNumber(high, 3)}.`
      : '';
  return (
    <Card title="What the model will see" hint={`Prepare images just as in training.${range}`}>
      <Loaded outcome={previews}>
        {(images) => (
          <div class="previews">
            {images.map((image) => (
              <Preview image={image} />
            ))}
          </div>
        )}
      </Loaded>
      <ImageFields model={model} used={input?.image} />
    </Card>
  );
}
