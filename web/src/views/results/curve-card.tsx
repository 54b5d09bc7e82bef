import type { CurvePoint } from 'bitpress';
import { useMemo, useState } from 'preact/hooks';
import { formatBytes } from '../../lib/format';
import { EXACT_DB, formatSnr } from '../../lib/quality';
import { isBusy } from '../../state/jobs';
import { resultsOf, showResult, type Result, type Run } from '../../state/models';
import { sameSamples } from '../../state/request';
import { measureCurve, pickPoint } from '../../state/runs';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';

const TITLE = 'Size against error';

/** A result that was measured on the test samples, or a model that the search only estimated. */
type Point = { bytes: number; snrDb: number } & ({ result: Result } | { estimate: CurvePoint });

function pointsOf(model: Result, { curve }: Run): Point[] {
  const results = resultsOf(model).filter(({ samples }) => sameSamples(samples, model.samples));
  const measured = results.flatMap((result) =>
    result.validation
      ? { bytes: result.file.size, snrDb: result.validation.worstSnrDb, result }
      : [],
  );
  const isMade = ({ bytes }: CurvePoint) =>
    results.some(({ file, run }) => file.size === bytes && run?.curve === curve);
  const estimated = curve
    .filter((point) => !isMade(point))
    .map((estimate) => ({ bytes: estimate.bytes, snrDb: estimate.worstSnrDb, estimate }));
  // Of points that would be listed alike, the last stays. A point without error is the float model.
  const distinct = new Map(
    [...estimated, ...measured].map((point) => [`${'result' in point} ${figuresOf(point)}`, point]),
  );
  return [...distinct.values()]
    .filter(({ snrDb }) => snrDb < EXACT_DB)
    .sort((a, b) => a.bytes - b.bytes);
}

const figuresOf = ({ bytes, snrDb }: Point) => `${formatBytes(bytes)}, ${formatSnr(snrDb)}`;

function describe(point: Point): string {
  if ('result' in point) return `${figuresOf(point)}, measured: ${point.result.label}`;
  const mix = Object.entries(point.estimate.precisions).map(
    ([precision, count]) => `${count} ${precision}`,
  );
  return `${figuresOf(point)}, estimated: ${mix.join(', ')}`;
}

function chartOf(points: Point[], { source }: Result, { request }: Run): ChartData {
  const snrs = (isMeasured: boolean) =>
    points.map((point) => ('result' in point === isMeasured ? point.snrDb : null));
  const { maxBytes } = request.tuning;
  return {
    x: points.map(({ bytes }) => bytes),
    formatX: formatBytes,
    formatY: (db) => `${db} dB`,
    marks: maxBytes
      ? { label: 'your limit, and the original', at: [maxBytes, source.file.size] }
      : { label: 'the original', at: [source.file.size] },
    series: [
      { label: 'measured', color: 'accent', shape: 'dots' as const, values: snrs(true) },
      { label: 'estimated', color: 'float', shape: 'rings' as const, values: snrs(false) },
    ].filter(({ values }) => values.some((value) => value !== null)),
  };
}

export function CurveCard({ model, run }: { model: Result; run: Run }) {
  const points = pointsOf(model, run);
  const listed = points.map(describe);
  const data = useMemo(() => chartOf(points, model, run), [listed.join()]);
  // A click only selects, since it may be the first half of the double click that zooms out.
  const [selected, setSelected] = useState<string>();
  const chosen = points.find((_, at) => listed[at] === selected);
  const take = (point: Point) =>
    'result' in point ? showResult(point.result) : pickPoint(model, run, point.estimate);
  const canMeasure = run.curve.length === 0 && run.request.samples;
  return (
    <Card
      title={TITLE}
      hint={
        points.length > 1
          ? "Each point is a model, by its size and its lowest output SNR. A ring is only the search's estimate until you make that model."
          : run.request.samples
            ? 'Mixes 4, 8 and 16 bits and float to show what each byte buys.'
            : 'This needs samples.'
      }
      actions={
        canMeasure && (
          <Button icon="results" disabled={isBusy.value} onClick={() => measureCurve(model, run)}>
            Measure the curve
          </Button>
        )
      }
    >
      {points.length > 1 && (
        <>
          <Chart
            label={TITLE}
            data={data}
            height={220}
            describe={(at) => listed[at]}
            onPick={(at) => setSelected(listed[at])}
          />
          {chosen && (
            <div class="row" role="group" aria-label="Selected point">
              <Button disabled={isBusy.value} onClick={() => take(chosen)}>
                {'result' in chosen ? 'Show this result' : 'Make this model'}
              </Button>
              <span class="hint">{selected}</span>
            </div>
          )}
          <details>
            <summary>The points as a list</summary>
            <ul class="reasons">
              {listed.map((text) => (
                <li>
                  <button type="button" class="link" onClick={() => setSelected(text)}>
                    {text}
                  </button>
                </li>
              ))}
            </ul>
          </details>
        </>
      )}
    </Card>
  );
}
