import type { CurvePoint } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatBytes } from '../../lib/format';
import { EXACT_DB, formatSnr } from '../../lib/quality';
import { isBusy } from '../../state/jobs';
import { resultsOf, type Result, type Run } from '../../state/models';
import { sameSamples } from '../../state/request';
import { measureCurve, pickPoint } from '../../state/runs';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';

const mixOf = ({ precisions }: CurvePoint) =>
  Object.entries(precisions)
    .map(([precision, count]) => `${count} ${precision}`)
    .join(', ');

export function CurveCard({ model, run }: { model: Result; run: Run }) {
  // A point without error is the float model itself, and would flatten the rest.
  const points = useMemo(() => run.curve.filter(({ worstSnrDb }) => worstSnrDb < EXACT_DB), [run]);
  // The search only estimates on samples of its own. A model that was made has the summary's figure.
  const made = resultsOf(model).filter(({ samples }) => sameSamples(samples, run.request.samples));
  const measuredOf = (point: CurvePoint) =>
    [model, ...made].find(
      ({ file, run: own }) => file.size === point.bytes && own?.curve === run.curve,
    )?.validation?.worstSnrDb;
  const snrs = points.map((point) => measuredOf(point) ?? point.worstSnrDb);
  const describe = (at: number) =>
    `${formatBytes(points[at].bytes)}, ${measuredOf(points[at]) === undefined ? 'about ' : ''}${formatSnr(snrs[at])}: ${mixOf(points[at])}`;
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
          values: snrs,
        },
      ],
    }),
    [points, snrs.join()],
  );
  const pick = (point: CurvePoint) => !isBusy.value && pickPoint(model, run, point);

  if (points.length < 2) {
    return (
      <Card
        title="Size against error"
        hint={
          run.request.samples
            ? 'Mixes 4, 8 and 16 bits and float to show what each byte buys.'
            : 'This needs samples.'
        }
        actions={
          <Button
            icon="results"
            disabled={isBusy.value || !run.request.samples}
            onClick={() => measureCurve(model, run)}
          >
            Measure the curve
          </Button>
        }
      />
    );
  }
  return (
    <Card
      title="Size against error"
      hint="Click a point to make that model. Until then its SNR is the search's estimate."
    >
      <Chart
        label="Size against error"
        data={data}
        height={220}
        describe={describe}
        onPick={(at) => pick(points[at])}
      />
      <details>
        <summary>The points as a list</summary>
        <ul class="reasons">
          {points.map((point, at) => (
            <li>
              <button type="button" class="link" onClick={() => pick(point)}>
                {describe(at)}
              </button>
            </li>
          ))}
        </ul>
      </details>
    </Card>
  );
}
