// What the microcontroller commands print for people.
import type { CompressionInspection, CompressionReport } from '../types/compression.js';
import type { Firmware } from '../types/firmware.js';
import type { TargetCheck } from '../types/target.js';
import { portLine, qualityLines, sizeChange } from './report-text.js';
import { sizeText, tableText } from './terminal.js';

const SUBJECTS_A_PROBLEM = 5;

export function checkText({ target, problems }: TargetCheck): string {
  const runtime = target.runtime === 'micro' ? 'TFLite Micro' : 'LiteRT';
  if (problems.length === 0) return `Nothing stops this model from running on ${runtime}.`;
  const subjects = new Map<string, string[]>();
  for (const { reason, remedy, subject } of problems) {
    const text = `${reason}\n  Remedy: ${remedy}`;
    subjects
      .set(text, subjects.get(text) ?? [])
      .get(text)
      ?.push(subject);
  }
  const paragraphs = [...subjects].map(([text, all]) => {
    const more = all.length - SUBJECTS_A_PROBLEM;
    const shown =
      more > 0 ? [...all.slice(0, SUBJECTS_A_PROBLEM), `${more} more; see --json`] : all;
    return [text, ...shown.map((subject) => `  In ${subject}`)].join('\n');
  });
  return paragraphs.join('\n\n');
}

export function compressionText(report: CompressionReport, path: string): string {
  const rows = report.tensors.map(({ indexBits, originalBytes, bytes, snrDb, name }) => [
    String(indexBits),
    sizeText(originalBytes),
    sizeText(bytes),
    snrDb?.toFixed(1) ?? 'exact',
    name,
  ]);
  return [
    `Wrote ${path}: ${sizeChange(report)}`,
    tableText([['Bits', 'Before', 'After', 'SNR dB', 'Tensor'], ...rows], [0, 1, 2, 3]),
    ...report.skipped.map(({ name, reason }) => `Left '${name}': ${reason}`),
    ...(report.validation ? qualityLines(report.validation) : []),
  ].join('\n');
}

export function compressedTensorsText({ tensors }: CompressionInspection): string {
  const heading = [
    'Subgraph',
    'Tensor',
    'Bits',
    'Tables',
    'Entries',
    'Value buffer',
    'Form',
    'Name',
  ];
  const rows = tensors.map((entry) =>
    [
      entry.subgraph,
      entry.tensor,
      entry.indexBits,
      entry.tables,
      entry.tableLength,
      entry.valueBuffer,
      entry.form,
      entry.name,
    ].map(String),
  );
  return `Compressed tensors\n${tableText([heading, ...rows], [0, 1, 2, 3, 4, 5])}`;
}

export function firmwareText(
  { model, arena, ops, inputs, outputs }: Firmware,
  paths: string[],
): string {
  return [
    `Wrote ${paths.join(', ')}`,
    `Flash: ${model.length} bytes. Arena: about ${arena.bytes} bytes.`,
    `Ops: ${ops.map(({ name }) => name).join(', ')}`,
    ...inputs.map((port) => portLine('Input', port)),
    ...outputs.map((port) => portLine('Output', port)),
  ].join('\n');
}
