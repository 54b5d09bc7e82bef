import type { CompressedTensorReport, CompressionReport } from 'bitpress';
import { formatBytes, plural } from '../../lib/format';
import { formatSnr } from '../../lib/quality';
import { Card } from '../../ui/card';
import type { Column } from '../../ui/column';
import { VirtualTable } from '../../ui/virtual-table';

const COLUMNS: Column<CompressedTensorReport>[] = [
  { title: 'Tensor', value: ({ name }) => name },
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

export function CompressionCard({ report }: { report: CompressionReport }) {
  return (
    <Card
      title="Compressed tensors"
      hint={`${report.lossless ? 'No value changed' : 'Values were clustered to fit their tables'}. Only TFLite Micro runs this model.`}
    >
      <div class="table-window">
        <VirtualTable label="Compressed tensors" rows={report.tensors} columns={COLUMNS} />
      </div>
      {report.skipped.length > 0 && (
        <details>
          <summary>{plural(report.skipped.length, 'tensor')} left alone</summary>
          <ul class="reasons">
            {report.skipped.map(({ name, reason }) => (
              <li>
                {name}
                <span class="hint">{reason}</span>
              </li>
            ))}
          </ul>
        </details>
      )}
    </Card>
  );
}
