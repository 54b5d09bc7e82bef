// Says what was read of each table, and what was left out.
import type { Warning } from '../types/common.js';
import type { LinesLeftOut, TableSummary } from '../types/data.js';
import { quoteAll } from './source.js';

const MOST_LISTED_LINES = 8;
/** A folder may hold thousands of tables of one form. */
const MOST_DESCRIBED_TABLES = 3;

const REASONS: Record<LinesLeftOut['reason'], string> = {
  title: 'above the table',
  units: 'words below the header',
  comment: 'comment',
  header: 'repeated header',
  total: 'total',
  'no-text': 'no text',
};

export function noteLine(all: LinesLeftOut[], reason: LinesLeftOut['reason'], line: number) {
  let own = all.find((other) => other.reason === reason);
  if (!own) all.push((own = { reason, count: 0, lines: [] }));
  if (++own.count <= MOST_LISTED_LINES) own.lines.push(line);
}

export const columnName = (header: string[], column: number) =>
  header[column] || `column ${column + 1}`;

function linesText({ reason, count, lines }: LinesLeftOut): string {
  const more = count > lines.length ? ` and ${count - lines.length} more` : '';
  return `${count > 1 ? 'lines' : 'line'} ${lines.join(', ')}${more} (${REASONS[reason]})`;
}

function tableText(table: TableSummary): string {
  const { file, rows, headerLine, columns, labelColumn, columnsLeftOut, linesLeftOut } = table;
  const leftOut = [
    ...(columnsLeftOut.length > 0 ? [quoteAll(columnsLeftOut)] : []),
    ...linesLeftOut.map(linesText),
  ];
  return (
    `Read ${rows} ${rows === 1 ? 'row' : 'rows'} of '${file}', ` +
    (headerLine ? `below the header on line ${headerLine}` : 'which has no header') +
    `. Used: ${quoteAll(columns)}.` +
    (labelColumn ? ` Labels: '${labelColumn}'.` : '') +
    (leftOut.length > 0 ? ` Left out: ${leftOut.join('; ')}.` : '')
  );
}

const lineCount = ({ linesLeftOut }: TableSummary) =>
  linesLeftOut.reduce((sum, { count }) => sum + count, 0);

/** A header of numbers could be a sample, so it is mentioned like a line that is left out. */
const needsMention = (table: TableSummary) =>
  lineCount(table) + table.columnsLeftOut.length > 0 || table.columns.includes('0');

/** A table that is read whole needs no warning. Those that lose the most lines are described. */
export function tableWarnings(tables: TableSummary[]): Warning[] {
  const partial = tables.filter(needsMention).sort((a, b) => lineCount(b) - lineCount(a));
  const messages = partial.slice(0, MOST_DESCRIBED_TABLES).map(tableText);
  const others = partial.slice(MOST_DESCRIBED_TABLES);
  if (others.length > 0) {
    const lines = others.reduce((sum, table) => sum + lineCount(table), 0);
    const names = others.map(({ file }) => file);
    messages.push(
      `Columns or lines (${lines} in all) were also left out of ${quoteAll(names, 3)}.`,
    );
  }
  return messages.map((message) => ({ code: 'table-read', message }));
}
