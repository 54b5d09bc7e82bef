import type { OperatorInfo, TensorInfo } from 'bitpress';
import { describeQuantization } from '../../lib/describe';
import { formatBytes, formatShape } from '../../lib/format';
import { namesOfOp, precisionOf, tensorsAt, type Names } from '../../lib/operators';
import { comparisonOf } from '../../lib/quality';
import { Badge } from '../../ui/badge';
import type { Column } from '../../ui/column';
import { LongName } from '../../ui/long-name';
import { Snr } from '../../ui/snr';
import { TypeBadge } from '../../ui/type-badge';
import type { Subject } from '../inspector/explorer';
import { listing } from './listing';

export const indexColumn: Column<{ index: number }> = {
  title: '#',
  value: ({ index }) => index,
  width: 64,
  numeric: true,
};

export const sizeColumn = {
  title: 'Size',
  value: ({ bytes }) => bytes,
  cell: ({ bytes }) => formatBytes(bytes),
  width: 84,
  numeric: true,
} satisfies Column<{ bytes: number }>;

/** Text that may be cut off, and so is a tooltip too. */
export const longColumn = <Row,>(title: string, textOf: (row: Row) => string): Column<Row> => ({
  title,
  value: textOf,
  cell: (row) => <span title={textOf(row)}>{textOf(row)}</span>,
});

/** Fits beside the index on a phone, and holds the last 40 characters of a name. */
const NAME_WIDTH = 300;

export const shortNameColumn = <Row,>(
  namesOf: (row: Row) => Names,
  title = 'Name',
): Column<Row> => ({
  title,
  value: (row) => namesOf(row).shortName,
  alias: (row) => namesOf(row).name,
  cell: (row) => <LongName name={namesOf(row).shortName} title={namesOf(row).name} />,
  leastWidth: NAME_WIDTH,
});

export const nameColumn = shortNameColumn<{ name: string }>(({ name }) => ({
  name,
  shortName: name,
}));

function errorColumns<Row>({ model, subgraph }: Subject, tensorOf: (row: Row) => number) {
  if (!model.validation?.tensors.length) return [];
  const value = (row: Row) =>
    comparisonOf(model.validation, subgraph.index, tensorOf(row))?.ownSnrDb;
  const cell = (row: Row) => {
    const db = value(row);
    return db !== undefined && <Snr db={db} />;
  };
  return [{ title: 'Own SNR', value, cell, width: 100 }];
}

export const tensorListing = (subject: Subject) =>
  listing<TensorInfo>({
    rows: subject.subgraph.tensors,
    itemOf: ({ index }) => ({ kind: 'tensor', index, subgraph: subject.subgraph.index }),
    columns: [
      indexColumn,
      shortNameColumn((tensor) => tensor),
      {
        title: 'Type',
        value: ({ type }) => type,
        cell: ({ type }) => <TypeBadge type={type} />,
        width: 92,
      },
      { title: 'Shape', value: (row) => formatShape(row.shapeSignature ?? row.shape), width: 128 },
      sizeColumn,
      ...errorColumns<TensorInfo>(subject, ({ index }) => index),
      { title: 'Role', value: ({ role }) => role, width: 92 },
      {
        title: 'Quantization',
        value: ({ quantization }) => quantization && describeQuantization(quantization),
        width: 196,
      },
    ],
  });

export function opListing(subject: Subject) {
  const { subgraph } = subject;
  const badge = (op: OperatorInfo) => {
    const { color, label } = precisionOf(subgraph, op);
    return <Badge color={color}>{label}</Badge>;
  };
  return listing<OperatorInfo>({
    rows: subgraph.operators,
    itemOf: ({ index }) => ({ kind: 'op', index, subgraph: subgraph.index }),
    columns: [
      indexColumn,
      shortNameColumn((op) => namesOfOp(subgraph, op)),
      { title: 'Op', value: ({ op }) => op, width: 184 },
      {
        title: 'Precision',
        value: (op) => precisionOf(subgraph, op).label,
        cell: badge,
        width: 172,
      },
      ...errorColumns<OperatorInfo>(subject, ({ outputs }) => outputs[0]),
      {
        title: 'Output',
        value: (op) =>
          tensorsAt(subgraph, op.outputs)
            .map(({ shape }) => formatShape(shape))
            .join(', '),
        width: 128,
      },
      { title: 'Version', value: ({ version }) => version, width: 80, numeric: true },
    ],
  });
}
