// Results go to standard output; progress, warnings and errors to standard error.
import { isStandardOutputTaken } from '../engine/atomic-file.js';
import type { JobOptions, Progress, Warning } from '../types/common.js';

const BAR_COLUMNS = 24;
const CLEAR_LINE = '\r\x1b[K';

let barIsShown = false;

const escaped = (character: string) =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** A name in a model must not be able to steer the terminal. */
const printable = (text: string) =>
  text.replace(/[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]/gu, escaped);

/** For a name within a line, which must not be able to forge another. */
export const oneLine = (text: string) => printable(text.replace(/[\n\t]/g, escaped));

export const linesText = (lines: string[]) => lines.map(oneLine).join('\n');

function writeLine(stream: NodeJS.WriteStream, text: string) {
  clearBar();
  stream.write(`${printable(text)}\n`);
}

function clearBar() {
  if (barIsShown) process.stderr.write(CLEAR_LINE);
  barIsShown = false;
}

function drawBar({ stage, done, total }: Progress) {
  const share = Math.min(done / total, 1);
  const bar = '#'.repeat(Math.round(share * BAR_COLUMNS)).padEnd(BAR_COLUMNS, '-');
  const state = total > 0 ? `[${bar}] ${Math.floor(share * 100)}%` : Math.floor(done);
  process.stderr.write(`${CLEAR_LINE}${stage} ${state}`);
  if (!barIsShown) process.off('exit', clearBar).on('exit', clearBar);
  barIsShown = true;
}

/** Spread into a job's options: draws a progress bar when standard error is a terminal. */
export const progressBar: JobOptions = process.stderr.isTTY ? { onProgress: drawBar } : {};

export const print = (text: string) =>
  writeLine(isStandardOutputTaken ? process.stderr : process.stdout, text);
export const printJson = (value: unknown) => print(JSON.stringify(value, null, 2));

/** A quoted name, or the line break and the indent that start an item of a list. */
const NAME_OR_ITEM = /(?<!\w)'[^]*?'(?!\w)|\n {2}|[\n\t]/g;

/**
 * The lists in our messages are indented, and names are quoted. So a line break stays only before
 * an indent and outside quotes, and no name can pass for a message of its own.
 */
const messageText = (message: string) =>
  message.replace(NAME_OR_ITEM, (part) => (part === '\n  ' ? part : oneLine(part)));

export const printError = (...messages: string[]) =>
  writeLine(process.stderr, `error: ${messages.map(messageText).join('\n')}`);

export function printWarnings(warnings: Warning[]) {
  for (const { message } of warnings) writeLine(process.stderr, `warning: ${messageText(message)}`);
}

/** Aligns columns. Those whose index is in `numeric` are set flush right. */
export function tableText(cells: string[][], numeric: number[] = []): string {
  const rows = cells.map((row) => row.map(oneLine));
  const widths = rows[0].map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column].length), 0),
  );
  const pad = (cell: string, column: number) =>
    numeric.includes(column) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

export function sizeText(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 3);
  return `${(bytes / 1000 ** power).toFixed(1)} ${['kB', 'MB', 'GB'][power - 1]}`;
}
