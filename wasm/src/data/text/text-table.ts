// A CSV or TSV file of texts or pairs of texts, perhaps with labels.
import type { DataOptions, LinesLeftOut, TableSummary } from '../../types/data.js';
import { columnsNamed, columnsText } from '../csv-columns.js';
import { findStartAmongWords, type TableStart } from '../csv-header.js';
import { filledColumns, isValue, type Row, RowReader } from '../csv-rows.js';
import { isTotal } from '../csv-totals.js';
import { foldedName, isLabelName } from '../names.js';
import { badData, type DataFile } from '../source.js';
import { columnName, noteLine } from '../table-summary.js';
import { isPhrase, isTextField, usualTextFields } from './text-fields.js';
import type { Entry } from './text-file.js';

export type TextColumns = Pick<DataOptions, 'columns' | 'labelColumn'>;

export interface TextTable {
  summary: TableSummary;
  /** Neither an option nor a usual heading says which columns hold the text. */
  isAssumed: boolean;
  entries(): Generator<Entry, void>;
}

/** A longer cell is a sample's text, even if the label beside it is no number. */
const MOST_WORDS_OF_HEADING = 3;

function findStart(
  head: Row[],
  isHeading: (cell: string) => boolean,
): Omit<TableStart, 'numberColumns'> {
  const found = findStartAmongWords(head, isHeading);
  const { header } = found;
  const isSentence = (cell: string) => cell.split(/\s+/).length > MOST_WORDS_OF_HEADING;
  const isSample = header && !header.cells.some(isHeading) && header.cells.some(isSentence);
  return isSample ? { start: head.indexOf(header) } : found;
}

function chooseColumns(name: string, header: string[], body: string[][], options: TextColumns) {
  const all = [...(header.length > 0 ? header : (body[0] ?? [])).keys()];
  const isMostly = (at: number, test: (cell: string) => boolean) =>
    2 * body.filter((cells) => cells[at] && test(cells[at])).length >= body.length;
  const table = { name, header, hasValues: all.map((at) => isMostly(at, isValue)) };
  const { columns, labelColumn } = options;
  const named = columns?.flatMap((own) => columnsNamed(table, own)) ?? usualTextFields(header);
  const labels =
    labelColumn === undefined
      ? all.filter((at) => isLabelName(header[at] ?? '') && !named?.includes(at))
      : columnsNamed(table, labelColumn);
  const words = all.filter((at) => !labels.includes(at) && isMostly(at, (cell) => !isValue(cell)));
  const texts = named ?? (words.length > 1 ? words.filter((at) => isMostly(at, isPhrase)) : words);
  if (texts.length < 1 || texts.length > 2) {
    badData(
      `${columnsText(table)}. Name the one that holds the text, or the two of a pair, with ` +
        '--columns (columns).',
    );
  }
  const others = all.filter((at) => !texts.includes(at) && isMostly(at, Boolean));
  // Class indices are preferred to their names.
  labels.sort((a, b) => Number(table.hasValues[b]) - Number(table.hasValues[a]));
  const label =
    labels.at(0) ?? (header.length === 0 && others.length === 1 ? others[0] : undefined);
  const leftOut = all.filter((at) => !texts.includes(at) && at !== label);
  return { texts, label, leftOut, isAssumed: !named };
}

export async function openTextTable(file: DataFile, options: TextColumns): Promise<TextTable> {
  const reader = await RowReader.open(file, 'text');
  const head = reader.head();
  const given = [...(options.columns ?? []), options.labelColumn ?? ''].map(foldedName);
  const isHeading = (cell: string) =>
    isTextField(cell) ||
    isLabelName(cell) ||
    (cell !== '' && !isValue(cell) && given.includes(foldedName(cell)));
  const { start, header: headerRow } = findStart(head, isHeading);
  if (start === head.length) badData(`'${file.name}' has no rows of text`);
  const top = headerRow ?? head[start];
  const [first, end] = filledColumns([top, ...head.slice(start)]);
  const header = headerRow?.cells.slice(first, end) ?? [];
  const body = head.slice(start).map(({ cells }) => cells.slice(first, end));
  const { texts, label, leftOut, isAssumed } = chooseColumns(file.name, header, body, options);

  function cellsOf({ cells, line }: Row): string[] {
    const needed = first + Math.max(...texts, label ?? 0) + 1;
    if (cells.length >= needed && !cells.slice(top.cells.length).some(Boolean)) {
      return cells.slice(first, end);
    }
    return badData(
      `'${file.name}' has ${cells.length} cells on line ${line}, but ${top.cells.length} on line ` +
        `${top.line}. Put quotation marks around any text that holds the delimiter.`,
    );
  }

  function* entries(linesLeftOut: LinesLeftOut[] = []): Generator<Entry, void> {
    // "Total" may be a text like any other, so such a row is left out only if none follows it.
    let held: { entry: Entry; line: number } | undefined;
    for (const { rows } of reader.pieces()) {
      for (const row of rows) {
        const { line } = row;
        if (line < head[start].line) {
          if (line !== top.line) noteLine(linesLeftOut, line < top.line ? 'title' : 'units', line);
          continue;
        }
        const cells = cellsOf(row);
        const [text, pair] = texts.map((at) => cells[at]);
        if (header.length > 0 && header.every((heading, at) => heading === cells[at])) {
          noteLine(linesLeftOut, 'header', line);
        } else if (!text && !pair) {
          noteLine(linesLeftOut, 'no-text', line);
        } else {
          if (held) yield held.entry;
          const entry = { text, pair, place: `line ${line}`, label: cells[label ?? -1] };
          held = isTotal(row) && cells.some(isValue) ? { entry, line } : undefined;
          if (!held) yield entry;
        }
      }
    }
    if (held) noteLine(linesLeftOut, 'total', held.line);
  }

  const nameOf = (column: number) => columnName(header, column);
  const summary: TableSummary = {
    file: file.name,
    rows: 0,
    headerLine: headerRow?.line,
    columns: texts.map(nameOf),
    labelColumn: label === undefined ? undefined : nameOf(label),
    columnsLeftOut: leftOut.map(nameOf),
    linesLeftOut: [],
  };
  for (const pass = entries(summary.linesLeftOut); !pass.next().done;) summary.rows++;
  return { summary, isAssumed, entries: () => entries() };
}
