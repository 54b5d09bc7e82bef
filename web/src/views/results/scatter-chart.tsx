import { useMemo } from 'preact/hooks';
import { formatNumber, plural } from '../../lib/format';
import type { Scatter } from '../../state/differences';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';

export function ScatterChart({ scatter: { points, samples } }: { scatter: Scatter }) {
  const data = useMemo((): ChartData => {
    const x = points.map(({ original }) => original);
    return {
      x,
      series: [
        { label: 'No difference', color: 'float', shape: 'line', values: x },
        {
          label: 'Result',
          color: 'accent',
          shape: 'dots',
          values: points.map(({ result }) => result),
        },
      ],
    };
  }, [points]);
  const describe = (at: number) =>
    `${formatNumber(points[at].original)} became ${formatNumber(points[at].result)}`;
  return (
    <>
      <Chart label="The result against the original" data={data} height={220} describe={describe} />
      <p class="hint">
        The original's values run across and the result's up, for {plural(samples, 'sample')} from
        all that you gave.
      </p>
    </>
  );
}
