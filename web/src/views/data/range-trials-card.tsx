import type { ImageRange, NdArray } from 'bitpress';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { formatNumber } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import { indexOfBest, numbersOf, picturesOf, type Picture } from '../../lib/pictures';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { showsRangeTrials, tryRanges } from '../../state/range-trials';
import type { SamplesSummary } from '../../state/setup';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Loaded } from '../../ui/loaded';
import { Table } from '../../ui/table';
import { OutputPicture } from '../results/output-picture';
import { TopList } from '../results/top-list';
import { Preview } from './preview';

/** With more channels than a picture has, an output of a picture's size holds a score for each class. */
const isMask = (shape: number[]) =>
  shape.length === 4 && !shape.slice(1).some((extent) => extent === 1 || extent === 3);

function Answer({ output, input, names }: { output: NdArray; input: Picture; names?: string[] }) {
  const [{ shape }, values] = [output, numbersOf(output)];
  const [picture] = picturesOf(shape, [values], isMask(shape)) ?? [];
  if (picture)
    return (
      <OutputPicture
        label="The original's output"
        output={picture}
        under={isMask(shape) ? input : undefined}
      />
    );
  if (values.length > 1 && shape.includes(values.length))
    return <TopList scores={values} names={names} count={1} />;
  const highest = formatNumber(values[indexOfBest(values.length, (at) => values[at])], 3);
  return <>{values.length > 1 ? `Up to ${highest}` : highest}</>;
}

function Trials({ model, summary }: { model: OpenModel; summary: SamplesSummary }) {
  const { setup } = model;
  const { image = {}, ...others } = setup.dataOptions.value;
  const causes = JSON.stringify([others, image.fit, image.color, image.layout, image.size]);
  const outcome = useAsync(() => tryRanges(model, summary), [summary.input, causes]);
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.scrollIntoView({ block: 'nearest' }), [outcome.pending]);
  const choose = (range: ImageRange) =>
    setup.changeDataOptions({ image: { ...image, range, mean: undefined, std: undefined } });
  return (
    <div class="range-trials stack" ref={box}>
      <Loaded outcome={outcome}>
        {({ pictures, trials, classNames }) => (
          <>
            <Table
              label="Answers under each range"
              rows={upTo(pictures.length)}
              columns={[
                { title: 'Picture', cell: (at) => <Preview image={pictures[at]} /> },
                ...trials.map(({ name, answers }) => ({
                  title: name,
                  cell: (at: number) => (
                    <Answer
                      output={answers[at]}
                      input={pictures[at]}
                      names={setup.classNames.value?.names ?? classNames}
                    />
                  ),
                })),
              ]}
            />
            <div class="row">
              {trials.map(({ range, name }) => (
                <Button
                  icon={range === image.range ? 'check' : undefined}
                  onClick={() => choose(range)}
                >
                  Use {name}
                </Button>
              ))}
            </div>
          </>
        )}
      </Loaded>
    </div>
  );
}

export function RangeTrialsCard({ model }: { model: OpenModel }) {
  const summary = model.setup.summary.value.value;
  const isUsersChoice = summary?.inputs.some(
    ({ image }) => image?.rangeSource === 'unknown' || image?.rangeSource === 'options',
  );
  if (!summary || !isUsersChoice) return null;
  return (
    <Card
      title="Which pixel range?"
      hint="What your original model answers under each range. The one that it was trained with gives the right answers."
      actions={
        !showsRangeTrials.value && (
          <Button onClick={() => (showsRangeTrials.value = true)}>Compare the ranges</Button>
        )
      }
    >
      {showsRangeTrials.value && <Trials model={model} summary={summary} />}
    </Card>
  );
}
