import { useMemo, useState } from 'preact/hooks';
import { formatBytes, formatNumber } from '../../lib/format';
import { candidatesOf, figuresOf, type Candidate } from '../../state/candidates';
import { isBusy } from '../../state/jobs';
import type { Result, Run } from '../../state/models';
import { measureCurve } from '../../state/runs';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import type { ChartData, ChartMarks, ChartSeries } from '../../ui/chart-options';
import { Segmented } from '../../ui/segmented';

const TITLE = 'Accuracy against size and speed';

const AXES = [
  ['bytes', 'Size'],
  ['native', 'CPU speed'],
  ['webAssembly', 'Browser speed'],
] as const;
type Axis = (typeof AXES)[number][0];

const SERIES: Record<Candidate['kind'], Omit<ChartSeries, 'values'>> = {
  result: { label: 'measured', color: 'accent', shape: 'dots' },
  tried: { label: 'tried by Automatic', color: 'int8', shape: 'dots' },
  estimated: { label: 'estimated', color: 'float', shape: 'rings' },
};

const formatSpeed = (factor: number) => `${formatNumber(factor, 3)}×`;

interface Point extends Candidate {
  x: number;
  text: string;
}

function pointsOf(candidates: Candidate[], axis: Axis): Point[] {
  const points = candidates.flatMap((candidate) => {
    const { kind, name, bytes, speed } = candidate;
    const x = axis === 'bytes' ? bytes : speed?.[axis];
    if (x === undefined) return [];
    const pace = axis === 'bytes' ? '' : `${formatSpeed(x)} the original's speed, `;
    return {
      ...candidate,
      x,
      text: `${pace}${figuresOf(candidate)}, ${SERIES[kind].label}: ${name}`,
    };
  });
  return points.sort((a, b) => a.x - b.x);
}

function chartOf(points: Point[], axis: Axis, { source }: Result, { request }: Run): ChartData {
  const { maxBytes, minSnr } = request.tuning;
  const isSize = axis === 'bytes';
  const marks: ChartMarks[] = [{ label: 'the original', at: [isSize ? source.file.size : 1] }];
  if (isSize && maxBytes) marks.push({ label: 'your largest size', at: [maxBytes], color: 'poor' });
  if (minSnr !== undefined)
    marks.push({ label: 'your least SNR', at: [minSnr], color: 'fair', scale: 'y' });
  return {
    x: points.map(({ x }) => x),
    formatX: isSize ? formatBytes : formatSpeed,
    formatY: (db) => `${db} dB`,
    marks,
    series: Object.entries(SERIES)
      .filter(([kind]) => points.some((point) => point.kind === kind))
      .map(([kind, look]) => ({
        ...look,
        values: points.map((point) => (point.kind === kind ? point.snrDb : null)),
      })),
  };
}

function hintOf(count: number, axis: Axis, { request }: Run): string {
  if (count <= 1) {
    return request.samples
      ? 'Mixes 4, 8 and 16 bits and float to show what each byte buys.'
      : 'This needs samples.';
  }
  const across = axis === 'bytes' ? 'its size' : 'its speed on LiteRT, estimated and not timed';
  return `Each point is a model, by ${across}, and by its lowest output SNR: higher is closer to the original. Select one to make it.`;
}

export function CurveCard({ model, run }: { model: Result; run: Run }) {
  const candidates = candidatesOf(model, run);
  const hasSpeeds = candidates.filter(({ speed }) => speed).length > 1;
  const [wanted, setAxis] = useState<Axis>('bytes');
  const axis = hasSpeeds ? wanted : 'bytes';
  const points = pointsOf(candidates, axis);
  const listed = points.map(({ text }) => text);
  const data = useMemo(() => chartOf(points, axis, model, run), [axis, listed.join()]);
  // A click only selects, since it may be the first half of the double click that zooms out.
  const [selected, setSelected] = useState<string>();
  const chosen = points.find(({ text }) => text === selected);
  const canMeasure = run.curve.length === 0 && run.request.samples;
  return (
    <Card
      title={TITLE}
      hint={hintOf(points.length, axis, run)}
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
          {hasSpeeds && (
            <div class="row">
              <Segmented label="Accuracy against" value={axis} choices={AXES} onChange={setAxis} />
            </div>
          )}
          <Chart
            label={TITLE}
            data={data}
            height={220}
            describe={(at) => listed[at]}
            onPick={(at) => setSelected(listed[at])}
          />
          {chosen && (
            <div class="row" role="group" aria-label="Selected point">
              <Button disabled={isBusy.value} onClick={chosen.take}>
                {chosen.kind === 'result' ? 'Show this result' : 'Make this model'}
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
