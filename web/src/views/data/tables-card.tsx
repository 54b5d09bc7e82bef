import type { LinesLeftOut, TableSummary } from 'bitpress';
import { formatCount, plural } from '../../lib/format';
import { Card } from '../../ui/card';
import { Facts } from '../../ui/facts';

/** A folder may hold thousands of tables, and a table thousands of columns. */
const MOST_TABLES = 6;
const MOST_NAMED = 12;

const REASONS: Record<LinesLeftOut['reason'], string> = {
  title: 'Lines above the table',
  units: 'Lines of words below the header',
  comment: 'Comment lines',
  header: 'Repeated headers',
  total: 'Lines of totals',
  'no-text': 'Lines without text',
};

function listOf(items: (string | number)[], count = items.length) {
  const named = items.slice(0, MOST_NAMED);
  const more = count > named.length ? ` and ${formatCount(count - named.length)} more` : '';
  return named.join(', ') + more;
}

function factsOf(table: TableSummary) {
  const { rows, headerLine, columns, labelColumn, columnsLeftOut, linesLeftOut } = table;
  const leftOut = [
    ...(columnsLeftOut.length > 0 ? [`Columns: ${listOf(columnsLeftOut)}`] : []),
    ...linesLeftOut.map(
      ({ reason, lines, count }) => `${REASONS[reason]}: ${listOf(lines, count)}`,
    ),
  ];
  return {
    Rows: `${formatCount(rows)}, ${headerLine ? `below the header on line ${headerLine}` : 'with no header'}`,
    Columns: listOf(columns),
    Labels: labelColumn,
    'Left out': leftOut.length > 0 ? leftOut.map((text) => <div>{text}</div>) : 'Nothing',
  };
}

const lossOf = ({ columnsLeftOut, linesLeftOut }: TableSummary) =>
  linesLeftOut.reduce((sum, { count }) => sum + count, columnsLeftOut.length);

export function TablesCard({ tables }: { tables: TableSummary[] }) {
  const shown = tables.toSorted((a, b) => lossOf(b) - lossOf(a)).slice(0, MOST_TABLES);
  const others = tables.length - shown.length;
  return (
    <Card title="What was read">
      {shown.map((table) => (
        <div class="table-read" role="group" aria-label={table.file}>
          <strong class="clip">{table.file}</strong>
          <Facts facts={factsOf(table)} />
        </div>
      ))}
      {others > 0 && (
        <p class="hint">And {plural(others, 'more table')}, of which no more was left out.</p>
      )}
    </Card>
  );
}
