import { formatNumber } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import { flatIndexOf, numbersPerElement, type Values } from './slicing';

const ROWS = 8;
const COLUMNS = 16;

interface Props {
  values: Values;
  /** The position of the top left cell. */
  corner: number[];
  /** Axes; -1 for a single column. */
  rows: number;
  columns: number;
}

const textOf = (value: number | bigint | string) =>
  typeof value === 'number' ? formatNumber(value) : String(value);

function cellAt({ stored, beside, type, start }: Values, flat: number) {
  const at = (flat - start) * numbersPerElement(type);
  if (at < 0 || at >= stored.length) return <td title="Move the grid here to load it">…</td>;
  if (type === 'bool') return <td>{String(Boolean(stored[at]))}</td>;
  if (numbersPerElement(type) === 2)
    return <td>{`${textOf(stored[at])}, ${textOf(stored[at + 1])}i`}</td>;
  return (
    <td title={String(stored[at])}>
      {textOf(stored[at])}
      {beside && <small>{textOf(beside[at])}</small>}
    </td>
  );
}

export function ValueGrid({ values, corner, rows, columns }: Props) {
  const along = (axis: number, most: number) =>
    axis < 0
      ? [0]
      : upTo(Math.min(most, values.shape[axis] - corner[axis])).map((n) => corner[axis] + n);
  const positionAt = (row: number, column: number) =>
    corner.map((index, axis) => (axis === rows ? row : axis === columns ? column : index));
  const shownColumns = along(columns, COLUMNS);
  return (
    <div class="value-grid" tabIndex={0} role="group" aria-label="Grid of values">
      <table>
        <tbody>
          {columns >= 0 && (
            <tr>
              <th>
                <span class="unseen">Index</span>
              </th>
              {shownColumns.map((column) => (
                <th scope="col">{column}</th>
              ))}
            </tr>
          )}
          {along(rows, ROWS).map((row) => (
            <tr>
              <th scope="row">{row}</th>
              {shownColumns.map((column) =>
                cellAt(values, flatIndexOf(values.shape, positionAt(row, column))),
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
