// What the microcontroller commands print for people.
import type { CompressionInspection, CompressionReport } from '../types/compression.js';
import type { Firmware } from '../types/firmware.js';
import { footprintLines } from './footprint-text.js';
import { naming, portLine, qualityLines, sizeChange, verdictLine } from './report-text.js';
import { linesText, oneLine, sizeText, tableText } from './terminal.js';

export function compressionText(
  report: CompressionReport,
  path: string,
  fullNames?: boolean,
): string {
  const nameOf = naming(fullNames);
  const rows = report.tensors.map(({ indexBits, originalBytes, bytes, snrDb, ...named }) => [
    String(indexBits),
    sizeText(originalBytes),
    sizeText(bytes),
    snrDb?.toFixed(1) ?? 'exact',
    nameOf(named),
  ]);
  return [
    `Wrote ${path}: ${sizeChange(report)}`,
    tableText([['Bits', 'Before', 'After', 'SNR dB', 'Tensor'], ...rows], [0, 1, 2, 3]),
    ...report.skipped.map(({ reason, ...named }) => oneLine(`Left '${nameOf(named)}': ${reason}`)),
    ...footprintLines(report),
    ...(report.validation ? qualityLines(report.validation) : []),
    oneLine(verdictLine(report.verdict)),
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
      entry.shortName,
    ].map(String),
  );
  return `Compressed tensors\n${tableText([heading, ...rows], [0, 1, 2, 3, 4, 5])}`;
}

export function firmwareText(
  { model, arena, ops, inputs, outputs, resourceVariables, needsCompressionBuild }: Firmware,
  paths: string[],
): string {
  return linesText([
    `Wrote ${paths.join(', ')}`,
    `Flash: ${model.length} bytes. Arena: about ${arena.bytes} bytes.`,
    `Ops: ${ops.map(({ name }) => name).join(', ')}`,
    ...inputs.map((port) => portLine('Input', port)),
    ...outputs.map((port) => portLine('Output', port)),
    ...(resourceVariables > 0 ? ['State: pass Variables(allocator) to the interpreter.'] : []),
    ...(needsCompressionBuild ? ['Build TFLite Micro with USE_TFLM_COMPRESSION.'] : []),
  ]);
}
