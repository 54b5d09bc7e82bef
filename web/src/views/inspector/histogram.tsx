import { formatCount, formatNumber } from '../../lib/format';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';

export function Histogram({ data }: { data: ChartData }) {
  function describe(bin: number) {
    const counts = data.series.map(
      ({ label, values }) => `${formatCount(values[bin] ?? 0)} ${label}`,
    );
    return `Near ${formatNumber(data.x[bin], 3)}: ${counts.join(', ')}`;
  }
  return <Chart label="Histogram" data={data} height={140} describe={describe} />;
}
