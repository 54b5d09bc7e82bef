import type { TensorDetail } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatNumber } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';
import { Section } from './section';

export function ChannelChart({ channels }: { channels: NonNullable<TensorDetail['channels']> }) {
  const { axis, min, max } = channels;
  const data = useMemo(
    (): ChartData => ({
      x: upTo(min.length),
      ordinal: true,
      series: [
        { label: 'highest', color: 'int4', shape: 'bars', values: [...max] },
        { label: 'lowest', color: 'accent', shape: 'bars', values: [...min] },
      ],
    }),
    [channels],
  );
  if (min.length < 2) return null;
  return (
    <Section title={`Range of each channel on axis ${axis}`}>
      <Chart
        label="Channel ranges"
        data={data}
        height={130}
        describe={(at) => `Channel ${at}: ${formatNumber(min[at])} to ${formatNumber(max[at])}`}
      />
    </Section>
  );
}
