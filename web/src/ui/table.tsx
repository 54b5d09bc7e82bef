import type { ComponentChildren } from 'preact';

export interface PlainColumn<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  numeric?: boolean;
}

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  columns: PlainColumn<Row>[];
}

/** For a handful of rows; `VirtualTable` is for many. */
export function Table<Row>({ label, rows, columns }: Props<Row>) {
  const classOf = ({ numeric }: PlainColumn<Row>) => (numeric ? 'numeric' : undefined);
  return (
    <div class="table" tabIndex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th class={classOf(column)}>{column.title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {columns.map((column) => (
                <td class={classOf(column)}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
