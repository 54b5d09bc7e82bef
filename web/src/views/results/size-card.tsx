import type { LayerReport } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatBytes } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import { reveal } from '../../state/selection';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';

/** A bar of less than this share of the tallest cannot be seen, and would only thin the others. */
const LEAST_SHARE = 1 / 500;

export function SizeCard({ layers: all }: { layers: LayerReport[] }) {
  const layers = useMemo(() => {
    const most = all.reduce((bytes, { floatBytes }) => Math.max(bytes, floatBytes), 0);
    return all.filter(({ floatBytes }) => floatBytes >= most * LEAST_SHARE);
  }, [all]);
  const data = useMemo(
    (): ChartData => ({
      x: upTo(layers.length),
      ordinal: true,
      formatY: (bytes) => formatBytes(bytes).replace('.0', ''),
      series: [
        {
          label: 'as float32',
          color: 'other',
          shape: 'bars',
          values: layers.map((layer) => layer.floatBytes),
        },
        {
          label: 'quantized',
          color: 'int8',
          shape: 'bars',
          values: layers.map((layer) => layer.bytes),
        },
      ],
    }),
    [layers],
  );
  const describe = ({ shortName, floatBytes, bytes }: LayerReport) =>
    `${formatBytes(floatBytes)} to ${formatBytes(bytes)} · ${shortName}`;
  return (
    <Card title="Size by layer" hint="The layers that hold the weights, before and after.">
      <Chart
        label="Size by layer"
        data={data}
        describe={(at) => describe(layers[at])}
        onPick={(at) => reveal({ kind: 'op', index: layers[at].index }, layers[at].subgraph)}
      />
    </Card>
  );
}
