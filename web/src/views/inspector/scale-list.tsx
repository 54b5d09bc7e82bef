import type { TensorDetail } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatNumber } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import type { Column } from '../../ui/column';
import { Facts } from '../../ui/facts';
import { VirtualTable } from '../../ui/virtual-table';
import { Section } from './section';

/** Enough to give a float32 back exactly. */
const SCALE_DIGITS = 9;

export function ScaleList({
  detail: { scales, zeroPoints, quantization },
}: {
  detail: TensorDetail;
}) {
  const scaleAt = (at: number) => formatNumber(scales[at], SCALE_DIGITS);
  const rows = useMemo(() => upTo(scales.length), [scales]);
  const columns: Column<number>[] = useMemo(
    () => [
      { title: quantization?.blockSize ? 'Block' : 'Channel', value: (at) => at, width: 80 },
      { title: 'Scale', value: (at) => scales[at], cell: scaleAt, numeric: true },
      { title: 'Zero point', value: (at) => zeroPoints[at] ?? 0, width: 90, numeric: true },
    ],
    [scales],
  );
  return (
    <Section title="Scales and zero points">
      {scales.length === 1 ? (
        <Facts facts={{ Scale: scaleAt(0), 'Zero point': zeroPoints[0] }} />
      ) : (
        <div class="table-window">
          <VirtualTable label="Scales and zero points" rows={rows} columns={columns} />
        </div>
      )}
    </Section>
  );
}
