import type { Trial } from 'bitpress';
import { formatKl } from '../../lib/language';
import { Card } from '../../ui/card';
import { Table } from '../../ui/table';

export function TrialsCard({ trials }: { trials: Trial[] }) {
  return (
    <Card title="What Best quality tried" hint="A method stays only if it lowers the KL.">
      <Table
        label="Trials"
        rows={trials}
        columns={[
          { title: 'Methods', cell: ({ methods }) => methods.join(', ') || 'plain rounding' },
          { title: 'KL', cell: ({ divergence }) => formatKl(divergence), numeric: true },
          { title: 'Kept', cell: ({ kept }) => (kept ? 'Yes' : 'No') },
        ]}
      />
    </Card>
  );
}
