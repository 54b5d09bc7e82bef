import type { OutputComparison } from 'bitpress';
import { formatNumber } from '../../lib/format';
import { Card } from '../../ui/card';
import { Snr } from '../../ui/snr';
import { Table } from '../../ui/table';

const METRICS = [
  ['Cosine', 'cosineSimilarity'],
  ['MSE', 'mse'],
  ['KL divergence', 'klDivergence'],
  ['Median diff ratio', 'medianDiffRatio'],
] as const;

export function OutputsCard({ outputs }: { outputs: OutputComparison[] }) {
  return (
    <Card
      title="Error of each output"
      hint="SNR is signal over noise: every 6 dB more halves the error."
    >
      <Table
        label="Outputs"
        rows={outputs}
        columns={[
          { title: 'Output', cell: ({ name }) => <span class="clip">{name}</span> },
          {
            title: 'SNR',
            cell: ({ snrDb, silent }) => (silent ? 'always zero' : <Snr db={snrDb} />),
            numeric: true,
          },
          ...METRICS.map(([title, key]) => ({
            title,
            cell: (output: OutputComparison) => formatNumber(output[key]),
            numeric: true,
          })),
        ]}
      />
    </Card>
  );
}
