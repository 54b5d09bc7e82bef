// What `quantize` and `validate` print for people. `--report` and `--json` hold all the rest.
import type { ValidateResult } from '../types/jobs.js';
import type { LayerReport, PortReport, Report, SectionReport } from '../types/report.js';
import type { SearchReport } from '../types/search.js';
import type { Metrics, Validation } from '../types/validation.js';
import type { SlowOp } from '../types/target.js';
import type { Verdict } from '../types/verdict.js';
import { footprintLines } from './footprint-text.js';
import { linesText, oneLine, sizeText, tableText } from './terminal.js';

const WORST_LAYERS = 10;
const FLOAT_REASONS = 8;
const LISTED_OUTPUTS = 6;

type Naming = (named: { name: string; shortName: string }) => string;
export const naming =
  (fullNames?: boolean): Naming =>
  (named) =>
    fullNames ? named.name : named.shortName;

const decibels = (value: number) => `${value.toFixed(1)} dB`;
const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function portLine(
  role: string,
  { name, type, shape, scale, zeroPoint }: Omit<PortReport, 'subgraph'>,
) {
  const scaling = scale ? `, scale ${Number(scale.toPrecision(8))}, zero point ${zeroPoint}` : '';
  return `${role} '${oneLine(name)}': ${type} [${shape.join(', ')}]${scaling}`;
}

function floatLines(layers: LayerReport[]): string[] {
  const counts = new Map<string, number>();
  for (const { op, cause, reason } of layers) {
    if (!cause || cause === 'recipe' || cause === 'no-weights') continue;
    const text = `${op}: ${reason ?? cause}`;
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  const lines = [...counts].map(([text, count]) => `Left in float: ${count} x ${text}`);
  const more = lines.length - FLOAT_REASONS;
  return more > 0 ? [...lines.slice(0, FLOAT_REASONS), `and ${more} more; see --report`] : lines;
}

function slowLines(slowOps: SlowOp[], nameOf: Naming): string[] {
  const byReason = new Map<string, SlowOp[]>();
  for (const op of slowOps) byReason.set(op.reason, [...(byReason.get(op.reason) ?? []), op]);
  return [...byReason].slice(0, FLOAT_REASONS).map(([reason, [first, ...rest]]) => {
    const more = rest.length > 0 ? ` and ${rest.length} more` : '';
    return `Off the fast path: ${first.opName} '${nameOf(first)}'${more}. ${reason}`;
  });
}

export const verdictLine = ({ summary }: Verdict) => `Verdict: ${summary}`;

/** Most of such an output is background or in an order of chance, so its plain SNR would mislead. */
const findsThings = ({ outputs }: Verdict) =>
  outputs.some(({ kind }) => ['detections', 'anchors', 'set'].includes(kind));

/** What each output was taken for, since --output-kind can correct that. */
function kindLines({ outputs, basis }: Verdict, nameOf: Naming): string[] {
  const judged = outputs.filter(
    ({ kind }) => !['state', 'derived', 'tokens', 'transcript'].includes(kind),
  );
  if (judged.length === 0 || basis === 'synthetic' || basis === 'random') return [];
  const kinds = judged.slice(0, LISTED_OUTPUTS).map(({ kind, alsoJudgedAs, ...named }) => {
    const others = alsoJudgedAs ? ` (a guess, so also as ${alsoJudgedAs.join(' and ')})` : '';
    return `'${nameOf(named)}' as ${kind}${others}`;
  });
  const more = judged.length - kinds.length;
  return [`Judged ${kinds.join(', ')}${more > 0 ? `, and ${more} more; see --report` : ''}`];
}

/** The transcript that differs most, if any does. */
function transcriptLines({ transcripts: [worst] = [] }: Verdict): string[] {
  if (!worst || worst.reference === worst.quantized) return [];
  return [
    `The most different transcript is that of ${worst.origin}:`,
    `  original:  ${worst.reference}`,
    `  quantized: ${worst.quantized}`,
  ];
}

function searchLines(search?: SearchReport): string[] {
  if (search?.trials.some(({ divergence }) => divergence !== undefined))
    return [`Search: kept ${search.methods.join(', ') || 'no change'}, by the held-out KL`];
  if (search?.fastSnrDb === undefined || search.bestSnrDb === undefined) return [];
  const gain = `${decibels(search.fastSnrDb)} to ${decibels(search.bestSnrDb)}`;
  return [
    `Search: from ${gain} on held-out samples, with ${search.methods.join(', ') || 'no change'}`,
  ];
}

export function qualityLines({
  samples,
  snrDb,
  worstSnrDb,
  outputs,
  accuracy,
}: Validation): string[] {
  const worst = outputs.length > 1 ? ` (worst output ${decibels(worstSnrDb)})` : '';
  const top1 = outputs.length === 1 ? outputs[0].top1Agreement : undefined;
  const agreement = top1 === undefined ? '' : `, top-1 agreement ${percent(top1)}`;
  const lines = [
    `Output SNR ${decibels(snrDb)}${worst}${agreement}, on ${counted(samples, 'sample')}`,
  ];
  if (!accuracy) return lines;
  const figures = `${percent(accuracy.reference)} float, ${percent(accuracy.quantized)} quantized`;
  return [...lines, `Accuracy ${figures}, on ${counted(accuracy.samples, 'labelled sample')}`];
}

export const sizeChange = ({ originalBytes, bytes }: Pick<Report, 'originalBytes' | 'bytes'>) =>
  `${sizeText(originalBytes)} -> ${sizeText(bytes)} (${percent(bytes / originalBytes)})`;

function sectionLines({ index, modelType, report }: SectionReport): string[] {
  const findings = [report.auto, report.runtime].flatMap((part) =>
    part ? `  ${part.summary}` : [],
  );
  return [`Section ${index} (${modelType}): ${sizeChange(report)}`, ...findings];
}

export function reportText(report: Report, path: string, fullNames?: boolean): string {
  const precisions = Object.entries(report.precisions).map(([name, count]) => `${count} ${name}`);
  const ports = (role: string, list: PortReport[]) =>
    list.filter(({ scale }) => scale).map((port) => portLine(role, port));
  return linesText([
    `Wrote ${path}: ${sizeChange(report)}`,
    ...(report.sections ?? []).flatMap(sectionLines),
    ...(report.auto && !report.sections ? [report.auto.summary] : []),
    ...(report.auto ? [] : [report.search?.summary ?? []].flat()),
    ...(precisions.length > 0 ? [`Ops: ${precisions.join(', ')}`] : []),
    ...floatLines(report.layers),
    ...slowLines(report.slowOps, naming(fullNames)),
    ...footprintLines(report),
    ...ports('Input', report.inputs),
    ...ports('Output', report.outputs),
    ...searchLines(report.search),
    ...(report.validation && !findsThings(report.verdict) ? qualityLines(report.validation) : []),
    ...(report.runtime ? [report.runtime.summary] : []),
    ...kindLines(report.verdict, naming(fullNames)),
    ...transcriptLines(report.verdict),
    verdictLine(report.verdict),
    ...(report.advice ? [report.advice.text] : []),
  ]);
}

function outputTable({ outputs }: Validation, nameOf: Naming): string {
  const figures = (metrics: Metrics) => [
    metrics.snrDb.toFixed(1),
    metrics.mse.toExponential(2),
    metrics.cosineSimilarity.toFixed(5),
    metrics.klDivergence.toExponential(2),
    metrics.medianDiffRatio.toExponential(2),
  ];
  const heading = ['SNR dB', 'MSE', 'Cosine', 'KL', 'Median ratio', 'Output'];
  const rows = outputs.map((output) => [...figures(output), nameOf(output)]);
  return tableText([heading, ...rows], [0, 1, 2, 3, 4]);
}

function layerTable({ tensors }: Validation, nameOf: Naming): string {
  const rows = tensors
    .toSorted((a, b) => a.ownSnrDb - b.ownSnrDb)
    .slice(0, WORST_LAYERS)
    .map(({ ownSnrDb, inheritedSnrDb, snrDb, opName = 'input', ...named }) => [
      ...[ownSnrDb, inheritedSnrDb, snrDb].map((value) => value.toFixed(1)),
      opName,
      nameOf(named),
    ]);
  const table = tableText([['Own dB', 'Inherited', 'Total', 'Op', 'Tensor'], ...rows], [0, 1, 2]);
  return `The layers that add the most error:\n${table}`;
}

export function validationText(validation: ValidateResult, fullNames?: boolean): string {
  const { verdict } = validation;
  if (verdict.outputs[0]?.kind === 'tokens' || verdict.transcripts)
    return linesText([verdictLine(verdict), ...transcriptLines(verdict)]);
  const nameOf = naming(fullNames);
  const layers = validation.tensors.length > 0 ? [layerTable(validation, nameOf)] : [];
  const heading = linesText([
    verdictLine(validation.verdict),
    ...kindLines(validation.verdict, nameOf),
    ...qualityLines(validation),
  ]);
  return [heading, outputTable(validation, nameOf), ...layers].join('\n\n');
}
