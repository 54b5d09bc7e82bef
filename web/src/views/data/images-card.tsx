import { previewImages, type DataSummary } from 'bitpress';
import { formatNumber } from '../../lib/format';
import { useAsync, type Outcome } from '../../lib/use-async';
import { dataOptions, type DataSource } from '../../state/data';
import type { OpenModel } from '../../state/models';
import { Card } from '../../ui/card';
import { Loaded } from '../../ui/loaded';
import { ImageFields } from './image-fields';
import { Preview } from './preview';

const PREVIEWS = 10;

interface Props {
  model: OpenModel;
  source: DataSource;
  summary: Outcome<DataSummary>;
}

export function ImagesCard({ model, source, summary }: Props) {
  const input = summary.value?.inputs.find(({ image }) => image);
  const options = dataOptions.value;
  const previews = useAsync(
    () =>
      input &&
      previewImages(model.file, source.input, {
        ...options,
        maxSamples: PREVIEWS,
        count: PREVIEWS,
      }),
    [input],
  );
  // The controls must outlive an error that they caused, or that only they can mend.
  const mayHelp = summary.error && (options.image ?? /image/i.test(summary.error.message));
  if (!input && !mayHelp) return null;

  const { value = [] } = previews;
  const [low, high] = [
    Math.min(...value.map(({ min }) => min)),
    Math.max(...value.map(({ max }) => max)),
  ];
  const range =
    value.length > 0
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
