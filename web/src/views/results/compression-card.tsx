import type { CompressedTensorReport } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatBytes, plural } from '../../lib/format';
import { formatSnr } from '../../lib/quality';
import { shortNameIn } from '../../lib/short-names';
import type { Compression } from '../../state/models';
import { Card } from '../../ui/card';
import type { Column } from '../../ui/column';
import { VirtualTable } from '../../ui/virtual-table';
import { shortNameColumn } from '../tables/graph-listings';

const COLUMNS: Column<CompressedTensorReport>[] = [
  { title: 'Index bits', value: ({ indexBits }) => indexBits, width: 88, numeric: true },
  { title: 'Tables', value: ({ tables }) => tables, width: 72, numeric: true },
  {
    title: 'Before',
    value: (row) => row.originalBytes,
    cell: (row) => formatBytes(row.originalBytes),
    width: 84,
    numeric: true,
  },
  {
    title: 'After',
    value: ({ bytes }) => bytes,
    cell: ({ bytes }) => formatBytes(bytes),
    width: 84,
    numeric: true,
  },
  {
    title: 'SNR',
    value: ({ snrDb }) => snrDb,
    cell: ({ snrDb = Infinity }) => formatSnr(snrDb),
    width: 84,
    numeric: true,
  },
];

export function CompressionCard({ compression }: { compression: Compression }) {
  const { from: model, options, report } = compression;
  const use = options.target
    ? 'The weights stay plain int8, for Vela to compress.'
    : 'Only TFLite Micro runs this model.';
  const columns = useMemo(
    () => [
      shortNameColumn(({ name }: CompressedTensorReport) => ({
        name,
        shortName: shortNameIn(model, name),
      })),
      ...COLUMNS,
    ],
    [model],
  );
  return (
    <Card
      title="Compressed tensors"
      hint={`${report.lossless ? 'No value changed' : 'Values were clustered to fit their tables'}. ${use}`}
    >
      <div class="table-window">
        <VirtualTable label="Compressed tensors" rows={report.tensors} columns={columns} />
      </div>
      {report.skipped.length > 0 && (
        <details>
          <summary>{plural(report.skipped.length, 'tensor')} left alone</summary>
          <ul class="reasons">
            {report.skipped.map(({ name, reason }) => (
              <li>
                <span title={name}>{shortNameIn(model, name)}</span>
                <span class="hint">{reason}</span>
              </li>
            ))}
          </ul>
        </details>
      )}
    </Card>
  );
}
