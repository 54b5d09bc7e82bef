// A CSV or TSV file of texts or pairs of texts, perhaps with labels.
import type { DataOptions, LinesLeftOut, TableSummary } from '../../types/data.js';
import { columnsNamed, columnsText } from '../csv-columns.js';
import { findStartAmongWords } from '../csv-header.js';
import { filledColumns, isValue, type Row, RowReader } from '../csv-rows.js';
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
  const found = findStartAmongWords(head, isHeading);
  // Without a header, a row that lacks its label is a text and not a title.
  const start =
    found.header || head[0]?.cells.length < (head.at(-1)?.cells.length ?? 0) ? found.start : 0;
  if (start === head.length) badData(`'${file.name}' has no rows of text`);
  const top = found.header ?? head[start];
  const [first, end] = filledColumns([top, ...head.slice(start)]);
  const header = found.header?.cells.slice(first, end) ?? [];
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
          yield { text, pair, place: `line ${line}`, label: cells[label ?? -1] };
        }
      }
    }
  }

  const nameOf = (column: number) => columnName(header, column);
  const summary: TableSummary = {
    file: file.name,
    rows: 0,
    headerLine: found.header?.line,
    columns: texts.map(nameOf),
    labelColumn: label === undefined ? undefined : nameOf(label),
    columnsLeftOut: leftOut.map(nameOf),
    linesLeftOut: [],
  };
  for (const pass = entries(summary.linesLeftOut); !pass.next().done;) summary.rows++;
  return { summary, isAssumed, entries: () => entries() };
}
