import type { TensorComparison } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatNumber } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import { formatSnr, relativeError } from '../../lib/quality';
import type { Result } from '../../state/models';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';
import { revealLayer } from './layers';

export function ErrorCard({ model, tensors }: { model: Result; tensors: TensorComparison[] }) {
  const data = useMemo(
    (): ChartData => ({
      x: upTo(tensors.length),
      ordinal: true,
      formatY: (share) => `${formatNumber(share * 100, 3)}%`,
      series: [
        {
          label: 'added by the layer',
          color: 'accent',
          shape: 'bars',
          values: tensors.map(({ ownSnrDb }) => relativeError(ownSnrDb)),
        },
        {
          label: 'with all before it',
          color: 'int4',
          shape: 'line',
          values: tensors.map(({ snrDb }) => relativeError(snrDb)),
        },
      ],
    }),
    [tensors],
  );
  const describe = ({ shortName, ownSnrDb, snrDb }: TensorComparison) =>
    `Own ${formatSnr(ownSnrDb)}, overall ${formatSnr(snrDb)} · ${shortName}`;
  return (
    <Card title="Error by layer" hint="Noise as a share of the signal. Click a bar to inspect it.">
      <Chart
        label="Error by layer"
        data={data}
        describe={(index) => describe(tensors[index])}
        onPick={(index) => revealLayer(model, tensors[index])}
      />
    </Card>
  );
}
