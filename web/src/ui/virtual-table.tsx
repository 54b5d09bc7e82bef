import { signal } from '@preact/signals';
import { useId, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { clamp, sum } from '../lib/numbers';
import { useSize } from '../lib/use-size';
import { cellOf, sortRows, type Column, type Order } from './column';
import { ColumnResizer } from './column-resizer';
import { SortHeader } from './sort-header';

const ROW_HEIGHT = 32;
const SPARE_ROWS = 8;
const FLEXIBLE_WIDTH = 150;

/** The widths that the user chose, by table and column. They last for the visit. */
const chosenWidths = signal(new Map<string, number>());

interface Props<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  selected?: Row;
  onSelect?: (row: Row) => void;
}

/** A sortable table that draws only the rows in view. It fills its parent. */
export function VirtualTable<Row>({ label, rows, columns, selected, onSelect }: Props<Row>) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [topRow, setTopRow] = useState(0);
  const [order, setOrder] = useState<Order>();
  const sorted = useMemo(() => sortRows(rows, columns, order), [rows, columns, order]);
  const position = useMemo(() => sorted.indexOf(selected as Row), [sorted, selected]);

  const pageRows = Math.max(1, Math.floor(height / ROW_HEIGHT) - 1);
  const first = clamp(topRow - SPARE_ROWS, 0, Math.max(0, sorted.length - pageRows));
  const shown = sorted.slice(first, first + pageRows + 2 * SPARE_ROWS);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || position < 0) return;
    const lowest = (position - pageRows + 1) * ROW_HEIGHT;
    element.scrollTop = clamp(element.scrollTop, lowest, position * ROW_HEIGHT);
  }, [selected, pageRows]);

  function onKeyDown(event: KeyboardEvent) {
    const steps: Record<string, number | undefined> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: pageRows,
      PageUp: -pageRows,
      End: Infinity,
      Home: -Infinity,
    };
    const step = steps[event.key];
    if (!step || !onSelect || sorted.length === 0) return;
    event.preventDefault();
    onSelect(sorted[clamp(position + step, 0, sorted.length - 1)]);
  }

  const keyOf = ({ title }: Column<Row>) => `${label}/${title}`;
  const sized = columns.map((column) => ({
    ...column,
    width: chosenWidths.value.get(keyOf(column)) ?? column.width,
  }));
  const resize = (column: Column<Row>, width: number) =>
    (chosenWidths.value = new Map(chosenWidths.value).set(keyOf(column), width));

  const selectionIsDrawn = position >= first && position < first + shown.length;
  return (
    <div
      ref={scroller}
      class={`virtual-table ${onSelect ? 'selectable' : ''}`}
      role="grid"
      tabIndex={0}
      aria-label={label}
      aria-rowcount={sorted.length + 1}
      aria-activedescendant={selectionIsDrawn ? `${id}-${position}` : undefined}
      style={layoutOf(sized)}
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT))}
      onKeyDown={onKeyDown}
    >
      <div role="row" class="head" aria-rowindex={1}>
        {sized.map((column) => (
          <SortHeader column={column} order={order} onOrder={setOrder}>
            <ColumnResizer
              title={column.title}
              width={leastOf(column)}
              onResize={(width) => resize(column, width)}
            />
          </SortHeader>
        ))}
      </div>
      <div role="rowgroup" style={{ height: `${sorted.length * ROW_HEIGHT}px` }}>
        {shown.map((row, offset) => (
          <div
            key={first + offset}
            id={`${id}-${first + offset}`}
            role="row"
            aria-rowindex={first + offset + 2}
            aria-selected={onSelect && row === selected}
            style={{ top: `${(first + offset) * ROW_HEIGHT}px` }}
            onClick={() => onSelect?.(row)}
          >
            {columns.map((column) => (
              <div role="gridcell" class={column.numeric ? 'numeric' : undefined}>
                {cellOf(column, row)}
              </div>
            ))}
          </div>
        ))}
      </div>
    </div>
  );
}

type Sized = Pick<Column<unknown>, 'width' | 'leastWidth'>;

const leastOf = ({ width, leastWidth = FLEXIBLE_WIDTH }: Sized) => width ?? leastWidth;

const layoutOf = (columns: Sized[]) => ({
  '--row-height': `${ROW_HEIGHT}px`,
  '--columns': columns
    .map((column) => (column.width ? `${column.width}px` : `minmax(${leastOf(column)}px, 1fr)`))
    .join(' '),
  '--least-width': `${sum(columns.map(leastOf))}px`,
});
