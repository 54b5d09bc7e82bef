import { writeText } from '../engine/files.js';
import { callEngine, type EngineRequest } from '../engine/job.js';
import { statisticsFile, type StatisticsInput } from '../inputs.js';
import type { FileInput, FileOutput, JobOptions } from '../types/common.js';
import type {
  AlignedStatistics,
  SignaturePorts,
  Statistics,
  ValueRange,
} from '../types/statistics.js';

export interface AlignmentOptions extends JobOptions {
  /** State outputs, each with the input that takes it back. */
  links?: { output: string; input: string }[];
}

async function edit<Name extends 'setRanges' | 'alignQuantStats' | 'updateQuantStats'>(
  name: Name,
  model: FileInput,
  statistics: StatisticsInput,
  options: EngineRequest<Name>['options'],
  job: JobOptions,
) {
  const files = { model, statistics: statisticsFile(statistics) };
  return (await callEngine(name, { files, options }, job)).result;
}

/** Unites the ranges, adds the histograms, and averages the moments of several runs. */
export async function mergeStatistics(
  parts: StatisticsInput[],
  options: JobOptions = {},
): Promise<Statistics> {
  const files = Object.fromEntries(
    parts.map((part, index) => [`statistics ${index + 1}`, statisticsFile(part)]),
  );
  return (await callEngine('mergeStatistics', { files }, options)).result;
}

/** Reads and checks a file that Bitpress or AI Edge Quantizer saved. */
export function loadStatistics(file: StatisticsInput, options: JobOptions = {}) {
  return mergeStatistics([file], options);
}

export async function saveStatistics(statistics: Statistics, output: FileOutput): Promise<void> {
  await writeText(output, JSON.stringify(await loadStatistics(statistics)));
}

/** A copy with the given ranges, by tensor name. They are used as they are. */
export function setRanges(
  model: FileInput,
  statistics: StatisticsInput,
  ranges: Record<string, ValueRange>,
  options: JobOptions = {},
): Promise<Statistics> {
  return edit('setRanges', model, statistics, { ranges }, options);
}

/** A copy in which the named inputs and outputs all have the union of their ranges. */
export function alignQuantStats(
  model: FileInput,
  statistics: StatisticsInput,
  ports: SignaturePorts,
  options: JobOptions = {},
): Promise<AlignedStatistics> {
  return edit('alignQuantStats', model, statistics, { ports }, options);
}

/** A copy in which the named inputs and outputs all have `range`. */
export function updateQuantStats(
  model: FileInput,
  statistics: StatisticsInput,
  ports: SignaturePorts,
  { min, max }: ValueRange,
  options: JobOptions = {},
): Promise<Statistics> {
  return edit('updateQuantStats', model, statistics, { ports, range: { min, max } }, options);
}

/** The sets of inputs and outputs that `quantize` aligns when given `align: true`. */
export async function suggestAlignments(
  model: FileInput,
  options: AlignmentOptions = {},
): Promise<SignaturePorts[]> {
  const request = { files: { model }, options: { links: options.links } };
  return (await callEngine('suggestAlignments', request, options)).result;
}
