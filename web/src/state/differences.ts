// The samples on which a result differs most from the original, run once more to be looked at.
import { compareBoxes, describeData, previewImages, readSamples, run } from 'bitpress';
import type { BoxComparison, NdArray, OutputVerdict, Verdict } from 'bitpress';
import { strFromU8, unzipSync } from 'fflate';
import { classNamesIn } from '../lib/class-names';
import { clamp, product } from '../lib/numbers';
import { numbersOf, picturesOf, type Picture, type Values } from '../lib/pictures';
import { EXACT_DB } from '../lib/quality';
import { textAt } from '../lib/sample-text';
import type { OpenModel, Result } from './models';
import type { Samples } from './request';

const SHOWN = 3;
/** Pictures with boxes are large, and go two to a row. */
const SHOWN_WITH_BOXES = 4;
const SCATTER = { columns: 16, samples: 200, inputValues: 2 ** 22 };
const LARGEST_WITH_LABELS = 2 ** 28;

export interface Difference {
  origin: string;
  label?: number;
  picture?: Picture;
  text?: string;
  output: OutputVerdict;
  /** Among the signature's outputs. */
  position: number;
  shape: number[];
  /** The original's, then the result's. */
  values: Values[];
  boxes?: BoxComparison;
}

/** From a label file that is packed into the model. */
export async function packedClassNames({ file, inspection }: OpenModel) {
  const name = inspection.files.find((entry) => /label|class/i.test(entry.name))?.name;
  if (!name || file.size > LARGEST_WITH_LABELS) return undefined;
  try {
    const bytes = new Uint8Array(await file.arrayBuffer());
    const text = strFromU8(unzipSync(bytes, { filter: (entry) => entry.name === name })[name]);
    return await classNamesIn(new File([text], name));
  } catch {
    // Classes can go by their numbers.
    return undefined;
  }
}

const asFloats = (array: NdArray): NdArray<Float32Array> => ({
  type: 'float32',
  shape: array.shape,
  data: Float32Array.from(numbersOf(array)),
});

async function boxesOf(
  { file }: OpenModel,
  signature: string | undefined,
  sides: NdArray[][],
  position: number,
) {
  const [reference, outputs] = sides.map((arrays) => arrays.map(asFloats));
  const comparisons = await compareBoxes(file, { signature, reference, outputs });
  return comparisons.find(({ output }) => output === position);
}

async function differenceAt(
  model: Result,
  samples: Samples,
  verdict: Verdict,
  index: number,
  hasPictures: boolean,
) {
  const { source } = model;
  const window = { ...samples.options, start: index, count: 1 };
  const [{ signature, inputs, origin, label }] = await readSamples(
    source.file,
    samples.data.input,
    window,
  );
  const ports = (
    source.inspection.signatures.find(({ key }) => key === signature) ?? source.inspection
  ).outputs;
  const positionOf = ({ name }: OutputVerdict) =>
    ports.findIndex((port) => port.tensorName === name || port.name === name);
  const [output] = verdict.outputs
    .filter((one) => !['state', 'derived', 'silent'].includes(one.kind) && positionOf(one) >= 0)
    .sort((a, b) => (a.marginDb ?? EXACT_DB) - (b.marginDb ?? EXACT_DB));
  if (!output) return [];
  const position = positionOf(output);
  const key = signature || undefined;
  const sides: NdArray[][] = [];
  for (const { file } of [source, model])
    sides.push(...(await run(file, [inputs], { signature: key })));
  const arrays = sides.map((outputs) => outputs[position]);
  const boxes =
    output.kind === 'detections' ? await boxesOf(source, key, sides, position) : undefined;
  // An array that has a picture's shape is shown as one, over its own range.
  const [picture] = hasPictures
    ? await previewImages(source.file, samples.data.input, window)
    : inputs.flatMap((input) => picturesOf(input.shape, [numbersOf(input)], false) ?? []);
  const text = source.setup.takesText ? await textAt(origin, samples.data.files) : undefined;
  const [{ shape }, values] = [arrays[0], arrays.map(numbersOf)];
  return [{ origin, label, picture, text, output, position, shape, values, boxes }];
}

/** For an output of a few numbers a sample: each of them, by both models, over many samples. */
async function scatterOf(model: Result, samples: Samples, { output, position, shape }: Difference) {
  const { file, inspection } = model.source;
  const isRegression = output.kind === 'values' && product(shape) <= SCATTER.columns;
  const isStateful = model.verdict?.state !== undefined || samples.options.links !== undefined;
  if (!isRegression || isStateful || inspection.signatures.length > 1) return undefined;
  const inputValues = Math.max(...inspection.inputs.map((port) => product(port.shape)));
  const most = Math.min(samples.options.maxSamples ?? Infinity, SCATTER.samples);
  const maxSamples = clamp(Math.floor(SCATTER.inputValues / inputValues), 1, most);
  const loaded = await readSamples(file, samples.data.input, { ...samples.options, maxSamples });
  const sides: number[][] = [];
  for (const own of [file, model.file]) {
    const outputs = await run(
      own,
      loaded.map(({ inputs }) => inputs),
    );
    sides.push(outputs.flatMap((arrays) => Array.from(numbersOf(arrays[position]))));
  }
  const points = sides[0].map((original, at) => ({ original, result: sides[1][at] }));
  return { samples: loaded.length, points: points.sort((a, b) => a.original - b.original) };
}

export type Scatter = NonNullable<Awaited<ReturnType<typeof scatterOf>>>;

async function load(model: Result, samples: Samples, verdict: Verdict) {
  const { classes, inputs } = await describeData(
    model.source.file,
    samples.data.input,
    samples.options,
  );
  const hasPictures = inputs.some(({ image }) => image);
  const differences: Difference[] = [];
  const hasBoxes = verdict.outputs.some(({ kind }) => kind === 'detections');
  for (const index of verdict.worstSamples.slice(0, hasBoxes ? SHOWN_WITH_BOXES : SHOWN))
    differences.push(...(await differenceAt(model, samples, verdict, index, hasPictures)));
  const scatter = differences[0] && (await scatterOf(model, samples, differences[0]));
  return { differences, scatter, classNames: (await packedClassNames(model.source)) ?? classes };
}

const loaded = new WeakMap<Verdict, ReturnType<typeof load>>();

export function differencesOf(model: Result, samples: Samples, verdict: Verdict) {
  const loading = loaded.get(verdict) ?? load(model, samples, verdict);
  loaded.set(verdict, loading);
  return loading;
}
