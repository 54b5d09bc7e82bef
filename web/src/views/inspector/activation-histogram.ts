import { readSamples, run, type TensorInfo } from 'bitpress';
import { representableRange } from '../../lib/codes';
import { clamp, upTo } from '../../lib/numbers';
import { colorOfType } from '../../lib/operators';
import { comparisonOf } from '../../lib/quality';
import { rootOf, type OpenModel } from '../../state/models';
import type { Samples } from '../../state/request';
import type { ChartData, ChartSeries } from '../../ui/chart-options';
import type { Subject } from './explorer';

export const HISTOGRAM_SAMPLES = 4;
const BINS = 64;

function extremes(arrays: Float32Array[]) {
  let [min, max] = [Infinity, -Infinity];
  for (const array of arrays) {
    for (const value of array) {
      if (Number.isFinite(value)) [min, max] = [Math.min(min, value), Math.max(max, value)];
    }
  }
  return { min, width: (max - min || 1) / BINS };
}

/** Zeros are left out: after a ReLU they would dwarf all the rest. */
function count(arrays: Float32Array[], min: number, width: number): number[] {
  const counts = upTo(BINS).fill(0);
  for (const array of arrays) {
    for (const value of array) {
      if (value) counts[clamp(Math.floor((value - min) / width), 0, BINS - 1)]++;
    }
  }
  return counts;
}

/** A tensor's values on a few samples, in this model and in the original. */
export async function activationHistogram(
  { model, subgraph }: Subject,
  tensor: TensorInfo,
  { data, options }: Samples,
) {
  const root = rootOf(model);
  const key = root.inspection.signatures.find((entry) => entry.subgraph === subgraph.index)?.key;
  const isReal = tensor.type === 'float32' || tensor.quantization;
  if (!isReal || (subgraph.index > 0 && key === undefined)) return undefined;

  const loaded = await readSamples(root.file, data.input, {
    ...options,
    maxSamples: HISTOGRAM_SAMPLES,
  });
  const samples = loaded
    .filter(({ signature }) => signature === (key ?? ''))
    .map(({ inputs }) => inputs);
  if (samples.length === 0) return undefined;
  const valuesIn = async ({ file }: OpenModel, which: number | string) =>
    (await run(file, samples, { signature: key, tensors: [which] })).map(
      ([array]) => array.data as Float32Array,
    );

  const own = await valuesIn(model, tensor.index);
  const partner = comparisonOf(model.validation, subgraph.index, tensor.index)?.name;
  const isThere = root.inspection.subgraphs[subgraph.index].tensors.some(
    ({ name }) => name === partner,
  );
  const original = partner !== undefined && isThere ? await valuesIn(root, partner) : undefined;
  const { min, width } = extremes([...own, ...(original ?? [])]);
  const series: ChartSeries[] = [
    {
      label: tensor.type,
      color: colorOfType(tensor.type),
      shape: 'bars',
      values: count(own, min, width),
    },
  ];
  if (original)
    series.push({
      label: 'original',
      color: 'text',
      shape: 'line',
      values: count(original, min, width),
    });

  const { scale, zeroPoint = 0 } = tensor.quantization ?? {};
  const marks = scale
    ? [{ label: 'clipping range', at: [...representableRange(tensor.type, scale, zeroPoint)] }]
    : undefined;
  return {
    x: upTo(BINS).map((bin) => min + (bin + 0.5) * width),
    series,
    marks,
  } satisfies ChartData;
}
