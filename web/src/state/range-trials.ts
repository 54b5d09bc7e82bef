// What the original answers for a few pictures under each pixel range.
import { signal } from '@preact/signals';
import { previewImages, run } from 'bitpress';
import { PIXEL_RANGES } from '../lib/describe';
import { packedClassNames } from './differences';
import type { OpenModel } from './models';
import type { SamplesSummary } from './setup';

const PICTURES = 4;

export const showsRangeTrials = signal(false);

export async function tryRanges(
  opened: OpenModel,
  { model, input, inputs, classes }: SamplesSummary,
) {
  const options = { ...opened.setup.dataOptions.value, maxSamples: PICTURES };
  // ImageNet's means are those of three colours.
  const isGray = inputs.some(({ image }) => image?.color === 'gray');
  const ranges = PIXEL_RANGES.filter(([range]) => range !== 'imagenet' || !isGray);
  const trials = [];
  for (const [range, name] of ranges) {
    const image = { ...options.image, range, mean: undefined, std: undefined };
    const outputs = await run(model, input, { ...options, image });
    trials.push({ range, name, answers: outputs.map(([first]) => first) });
  }
  const pictured = inputs.find(({ image }) => image)?.name;
  const previews = await previewImages(model, input, options);
  const pictures = previews.filter((preview) => preview.input === pictured);
  return { pictures, trials, classNames: (await packedClassNames(opened)) ?? classes };
}
