// A table of numbers as samples: one a row, read when it is needed.
import { arraySource, type LazyArray } from './array-source.js';
import {
  type ColumnRules,
  columnsText,
  matchHeadings,
  namesColumn,
  orderWarning,
  sortColumns,
} from './csv-columns.js';
import { valueOf } from './csv-rows.js';
import { Table } from './csv-table.js';
import { isLabelName } from './names.js';
import { badData, type DataFile, isBadData, quoteAll, type Source } from './source.js';
import { columnName } from './table-summary.js';

function arrayOf(table: Table, columns: number[]): LazyArray {
  const width = columns.length;
  return {
    type: 'float64',
    shape: [table.count, width],
    read(start, count) {
      const data = new Float64Array(count);
      for (let at = 0; at < count; at++) {
        const { line, cells } = table.row(Math.floor((start + at) / width));
        const column = columns[(start + at) % width];
        data[at] =
          valueOf(cells[column]) ??
          badData(
            `'${table.name}' has '${cells[column]}' on line ${line}, in column ${column + 1}, ` +
              'which is not a plain number',
          );
      }
      return { type: 'float64', data };
    },
    close: () => table.close(),
  };
}

function adviceFor(table: Table, leftOut: number[]): string {
  const names = leftOut.map((column) => columnName(table.header, column));
  const why =
    names.length > 0
      ? ` An index or a label is no feature, which leaves out ${quoteAll(names)}.`
      : '';
  return `${columnsText(table)}.${why} Name the features, in the model's order, with --columns (columns).`;
}

export async function csvSources(file: DataFile, rules: ColumnRules): Promise<Source[]> {
  const { labelColumn } = rules;
  const table = await Table.scan(file, (heading, column) =>
    labelColumn === undefined ? isLabelName(heading) : namesColumn(labelColumn, heading, column),
  );
  const { features, label, leftOut } = sortColumns(table, rules);
  if (features.size === 0) badData(`There are no features to read: ${adviceFor(table, leftOut)}`);

  const nameOf = (column: number) => columnName(table.header, column);
  const used = new Set([...features.values(), label].flat());
  const summary = {
    file: file.name,
    rows: table.count,
    headerLine: table.headerLine,
    labelColumn: label === undefined ? undefined : nameOf(label),
    columnsLeftOut: [...table.hasValues.keys()].filter((at) => !used.has(at)).map(nameOf),
    linesLeftOut: table.linesLeftOut,
  };

  const sources = [...features].map(([input, own]): Source => {
    const place = { file, key: input ? [input] : [], kind: 'table' as const };
    return {
      ...place,
      tables: [{ ...summary, columns: own.map(nameOf) }],
      bind(port, context) {
        const columns = rules.columns ? own : matchHeadings(table, own, port.name, context);
        const headings = columns.map((at) => table.header[at] ?? '');
        const first = context.headings.get(port.name) ?? { file: file.name, headings };
        const warning = orderWarning(first.headings, first.file);
        if (warning && !rules.columns) context.warn(warning);
        if (table.suspectedTotal) {
          context.warn({
            code: 'total-suspected',
            message:
              `Line ${table.suspectedTotal} of '${file.name}' is the sum of the rows above it, and ` +
              'is read as a sample. Delete it if it is a total.',
          });
        }
        const rowName = (row: number) => `line ${table.row(row).line}`;
        try {
          return arraySource(place, arrayOf(table, columns), { flat: true, rowName }).bind(
            port,
            context,
          );
        } catch (error) {
          if (!isBadData(error)) throw error;
          return badData(`${error.message}. ${adviceFor(table, leftOut)}`);
        }
      },
    };
  });
  const column = table.labels.get(label ?? -1);
  if (!column) return sources;
  const labels = () =>
    column.overflowed ? badData(`The labels in '${file.name}' are not classes`) : column;
  return [...sources, { ...sources[0], key: ['label'], labels }];
}
