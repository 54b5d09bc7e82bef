import type { ComponentChildren } from 'preact';

export interface Column<Row> {
  title: string;
  /** What the column sorts by, and shows unless there is a `cell`. Blanks sort last. */
  value: (row: Row) => string | number | undefined;
  /** More text that a search finds the row by. */
  alias?(row: Row): string;
  cell?: (row: Row) => ComponentChildren;
  /** In pixels, for a virtual table; a column without one takes the room that is left. */
  width?: number;
  /** In pixels: the least that a column without a width takes. */
  leastWidth?: number;
  numeric?: boolean;
}

export const cellOf = <Row>(column: Column<Row>, row: Row) =>
  column.cell ? column.cell(row) : column.value(row);

export interface Order {
  title: string;
  descending: boolean;
}

export function sortRows<Row>(rows: Row[], columns: Column<Row>[], order?: Order): Row[] {
  const column = columns.find(({ title }) => title === order?.title);
  if (!column) return rows;
  const sign = order?.descending ? -1 : 1;
  return rows
    .map((row) => ({ row, key: column.value(row) }))
    .sort(({ key: a }, { key: b }) => {
      if (a === b) return 0;
      if (a === undefined) return 1;
      if (b === undefined) return -1;
      return a < b ? -sign : sign;
    })
    .map(({ row }) => row);
}

/** Shapes are shown with a sign that keyboards lack. */
const searchable = (text: string) => text.toLowerCase().replaceAll('×', 'x');

/** The rows in which every word of the query occurs. */
export function searchRows<Row>(rows: Row[], textOf: (row: Row) => string, query: string): Row[] {
  const words = searchable(query).split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  return rows.filter((row) => {
    const text = searchable(textOf(row));
    return words.every((word) => text.includes(word));
  });
}
