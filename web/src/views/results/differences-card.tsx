import type { Box, Verdict } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { formatNumber } from '../../lib/format';
import { picturesOf, stretchOf } from '../../lib/pictures';
import { useAsync } from '../../lib/use-async';
import { differencesOf, type Difference } from '../../state/differences';
import type { Result } from '../../state/models';
import type { Samples } from '../../state/request';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import type { ChartData } from '../../ui/chart-options';
import { Facts } from '../../ui/facts';
import { Loaded } from '../../ui/loaded';
import { Preview } from '../data/preview';
import { BoxesPicture } from './boxes-picture';
import { OutputPicture } from './output-picture';
import { ScatterChart } from './scatter-chart';
import { classNameOf, TopList } from './top-list';

const PLOTTED = 64;
const LISTED = 3;
const SIDES = ['Original', 'Result'];
const UNMATCHED = ['lost', 'added'];

function countOf(boxes: Box[], unmatched: string): string {
  const count = boxes.filter(({ matched }) => !matched).length;
  return `${boxes.length} ${boxes.length === 1 ? 'box' : 'boxes'}${count ? `, ${count} ${unmatched}` : ''}`;
}

function TopLists({
  difference: { values, label },
  names,
}: {
  difference: Difference;
  names?: string[];
}) {
  return (
    <>
      <div class="side-by-side">
        {values.map((scores, side) => (
          <div>
            <small>{SIDES[side]}</small>
            <TopList scores={scores} names={names} count={LISTED} />
          </div>
        ))}
      </div>
      {label !== undefined && (
        <small>Your label: {classNameOf(label, values[0].length, names)}</small>
      )}
    </>
  );
}

function Plot({ difference: { values, origin } }: { difference: Difference }) {
  const data = useMemo((): ChartData => {
    const x = stretchOf(values, PLOTTED);
    const [original, result] = values.map((own) => x.map((index) => own[index]));
    const shape = x.length > 16 ? 'line' : 'points';
    // A good result hides the original's line, so the difference has its own.
    const series: ChartData['series'] = [
      { label: SIDES[0], color: 'float', shape, values: original },
      { label: SIDES[1], color: 'accent', shape, values: result },
      {
        label: 'Difference',
        color: 'int4',
        shape,
        values: result.map((value, at) => value - original[at]),
      },
    ];
    return { x, ordinal: true, formatX: String, series };
  }, [values]);
  const describe = (at: number) =>
    `Value ${data.x[at]}: ${values.map((own) => formatNumber(own[data.x[at]])).join(' became ')}`;
  return (
    <Chart label={`Both outputs for ${origin}`} data={data} height={130} describe={describe} />
  );
}

function Outputs({ difference, names }: { difference: Difference; names?: string[] }) {
  const { output, shape, values, origin, picture: input, boxes } = difference;
  const isMask = output.kind === 'mask';
  const isScores = ['classes', 'labels'].includes(output.kind) && values[0].length > 1;
  const mayBePicture = isMask || ['values', 'labels'].includes(output.kind);
  const pictures = useMemo(() => mayBePicture && picturesOf(shape, values, isMask), [values]);
  if (boxes && input) {
    return (
      <div class="side-by-side">
        {[boxes.reference, boxes.quantized].map((own, side) => (
          <figure>
            <BoxesPicture
              label={`${SIDES[side]}'s boxes for ${origin}`}
              picture={input}
              boxes={own}
              inPixels={boxes.inPixels}
              names={names}
              unmatched={UNMATCHED[side]}
            />
            <figcaption class="hint">
              {SIDES[side]}: {countOf(own, UNMATCHED[side])}
            </figcaption>
          </figure>
        ))}
      </div>
    );
  }
  if (pictures) {
    return (
      <div class="side-by-side">
        {pictures.map((picture, side) => (
          <figure>
            <OutputPicture
              label={`${SIDES[side]}'s output for ${origin}`}
              output={picture}
              under={isMask ? input : undefined}
            />
            <figcaption class="hint">{SIDES[side]}</figcaption>
          </figure>
        ))}
      </div>
    );
  }
  if (values[0].length <= LISTED && !isScores) {
    const listed = values.map((own) => Array.from(own, (value) => formatNumber(value)).join(', '));
    return <Facts facts={{ [SIDES[0]]: listed[0], [SIDES[1]]: listed[1] }} />;
  }
  const isOneRow = isScores && shape.includes(values[0].length);
  return isOneRow ? (
    <TopLists difference={difference} names={names} />
  ) : (
    <Plot difference={difference} />
  );
}

export function DifferencesCard({
  model,
  samples,
  verdict,
}: {
  model: Result;
  samples: Samples;
  verdict: Verdict;
}) {
  const outcome = useAsync(() => differencesOf(model, samples, verdict), [verdict]);
  const given = model.setup.classNames.value?.names;
  const isStateful = verdict.state !== undefined || samples.options.links !== undefined;
  return (
    <Card
      title="Where they differ"
      hint={`The samples of the test on which the two models are furthest apart${isStateful ? ', each run here from a fresh state' : ''}.`}
    >
      <Loaded outcome={outcome}>
        {({ differences, scatter, classNames }) => (
          <>
            {scatter && <ScatterChart scatter={scatter} />}
            <ul class={`differences ${differences.some(({ boxes }) => boxes) ? 'wide' : ''}`}>
              {differences.map((difference) => (
                <li>
                  {difference.picture && difference.output.kind !== 'mask' && !difference.boxes && (
                    <Preview image={{ ...difference.picture, origin: difference.origin }} />
                  )}
                  <div>
                    {difference.text && <blockquote dir="auto">{difference.text}</blockquote>}
                    <Outputs difference={difference} names={given ?? classNames} />
                    <small class="clip" title={difference.origin}>
                      {difference.origin}
                      {verdict.outputs.length > 1 && ` · ${difference.output.shortName}`}
                    </small>
                  </div>
                </li>
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </Card>
  );
}
