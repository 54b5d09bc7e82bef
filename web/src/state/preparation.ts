// How a model's inputs were prepared from the user's samples, which their own code must repeat.
import type { ImageSettings, InputSummary, PortInfo, SignatureInfo } from 'bitpress';
import type { Input } from '../lib/calling/call';
import { formatNumber, formatPercent } from '../lib/format';
import { PIXEL_RANGES } from '../lib/describe';
import { signaturesOf } from '../lib/ports';
import { rootOf, type OpenModel } from './models';
import { realOnly, type Samples } from './request';

const FITS = { stretch: 'Resize', crop: 'Crop the middle of', pad: 'Pad' };

const listOf = (values: number[]) =>
  values.length === 1
    ? formatNumber(values[0], 6)
    : `[${values.map((value) => formatNumber(value, 6)).join(', ')}]`;

const scalingOf = ({ mean, std }: Pick<ImageSettings, 'mean' | 'std'>, of: string) =>
  mean.every((value) => value === 0) && std.every((value) => value === 1)
    ? `Leave each ${of} as it is.`
    : `Scale each ${of} as (${of} - ${listOf(mean)}) / ${listOf(std)}.`;

function wordsFor(port: PortInfo, used: InputSummary | undefined, samples: Samples | undefined) {
  const {
    links,
    tokenizer,
    checkpoint,
    audioRate = port.audio?.sampleRate,
    columns,
  } = samples?.options ?? {};
  const link = links?.find(({ input }) => [port.name, port.tensorName].includes(input));
  if (link) return `Start with zeros, and then feed it the output ${link.output}.`;
  if (used?.image?.rangeSource === 'unknown') return 'The pixel range is not chosen yet.';
  if (used?.image) {
    const { fit, size, color, padColor = [0], keptShare } = used.image;
    const padding = fit === 'pad' ? ` with ${listOf(padColor)}` : '';
    const colors = color === 'gray' ? 'grey' : color.toUpperCase();
    const margin = keptShare ? `Keep the middle ${formatPercent(keptShare)} of each side. ` : '';
    return `${margin}${FITS[fit]} the picture to ${size.width}×${size.height}${padding}, in ${colors} of 0 to 255. ${scalingOf(used.image, 'pixel')}`;
  }
  if (used && tokenizer) return `Make it from your text with ${tokenizer.name}.`;
  if (used && checkpoint) return "Prepare it with the checkpoint's processor or tokenizer.";
  if (audioRate) return `Give it sound at ${audioRate} Hz, with values from -1 to 1.`;
  if (used && columns)
    return `Give it the columns ${columns.join(', ')}, scaled as in your samples.`;
  if (used) return 'Prepare it just as your samples were.';
  return port.normalization
    ? scalingOf(port.normalization, 'value')
    : 'Prepare it just as for the original model.';
}

/** With the pixel range that a job found from the labels, which only its warning tells. */
function settledOptions({ run, validation }: OpenModel, { options }: Samples) {
  const found = [...(run?.report.warnings ?? []), ...(validation?.warnings ?? [])].find(
    ({ code }) => code === 'image-range-from-labels',
  );
  const range = found?.message
    .split(/[\s,]+/)
    .map((word) => PIXEL_RANGES.find(([own]) => own === word)?.[0])
    .find(Boolean);
  return range ? { ...options, image: { ...options.image, range } } : options;
}

/** A result goes by the samples that it was tested on, and an opened file by those of its setup. */
export async function preparedInputs(
  model: OpenModel,
  { key, inputs }: SignatureInfo,
): Promise<Input[]> {
  const { setup } = model;
  const usable = setup.summary.value.value && setup.samples.value;
  const samples = realOnly(model.samples) ?? realOnly(usable);
  const summary = samples && (await setup.describe(samples.data, settledOptions(model, samples)));
  // The samples were read for the original, whose inputs come in the same order.
  const signatures = signaturesOf(rootOf(model).inspection);
  const original = signatures.find((own) => own.key === key) ?? signatures[0];
  return inputs.map((port, at) => {
    const own = original.inputs[at] ?? port;
    const used = summary?.inputs.find(
      ({ name, signature }) => name === own.name && signature === original.key,
    );
    const image = used?.image?.rangeSource === 'unknown' ? undefined : used?.image;
    return { ...port, image, preparation: wordsFor(own, used, samples) };
  });
}
