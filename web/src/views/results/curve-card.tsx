import type { CurvePoint } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatBytes } from '../../lib/format';
import { EXACT_DB, formatSnr } from '../../lib/quality';
import { isBusy } from '../../state/jobs';
import type { Result } from '../../state/models';
import { measureCurve, pickPoint, type Run } from '../../state/runs';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';

const mixOf = ({ precisions }: CurvePoint) =>
  Object.entries(precisions)
    .map(([precision, count]) => `${count} ${precision}`)
    .join(', ');

const describe = (point: CurvePoint) =>
  `${formatBytes(point.bytes)}, ${formatSnr(point.worstSnrDb)}: ${mixOf(point)}`;

export function CurveCard({ model, run }: { model: Result; run: Run }) {
  // A point without error is the float model itself, and would flatten the rest.
  const points = useMemo(() => run.curve.filter(({ worstSnrDb }) => worstSnrDb < EXACT_DB), [run]);
  const data = useMemo(
    (): ChartData => ({
      x: points.map(({ bytes }) => bytes),
      formatX: formatBytes,
      formatY: (db) => `${db} dB`,
      marks: { label: 'this model', at: [model.file.size] },
      series: [
        {
          label: 'lowest output SNR',
          color: 'accent',
          shape: 'points',
          values: points.map(({ worstSnrDb }) => worstSnrDb),
        },
      ],
    }),
    [points],
  );
  const pick = (point: CurvePoint) => !isBusy.value && pickPoint(model, run, point);

  if (points.length < 2) {
    return (
      <Card
        title="Size against error"
        hint={
          run.request.data
            ? 'Mixes 4, 8 and 16 bits and float to show what each byte buys.'
            : 'This needs samples.'
        }
        actions={
          <Button
            icon="results"
            disabled={isBusy.value || !run.request.data}
            onClick={() => measureCurve(model, run)}
          >
            Measure the curve
          </Button>
        }
      />
    );
  }
  return (
    <Card title="Size against error" hint="Click a point to make that model.">
      <Chart
        label="Size against error"
        data={data}
        height={220}
        describe={(at) => describe(points[at])}
        onPick={(at) => pick(points[at])}
      />
      <details>
        <summary>The points as a list</summary>
        <ul class="reasons">
          {points.map((point) => (
            <li>
              <button type="button" class="link" onClick={() => pick(point)}>
                {describe(point)}
              </button>
            </li>
          ))}
        </ul>
      </details>
    </Card>
  );
}
