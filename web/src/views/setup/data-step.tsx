import type { DataSummary } from 'bitpress';
import { plural } from '../../lib/format';
import { messageOf } from '../../lib/wording';
import { setData } from '../../state/data';
import type { OpenModel } from '../../state/models';
import { isRandom } from '../../state/request';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { AddDataButtons } from '../data/add-data-buttons';
import { PixelRange } from '../data/pixel-range';

const noteOf = ({ samples, labelled }: DataSummary) =>
  `${plural(samples, 'sample')}${labelled > 0 ? ', labelled' : ''}`;

export function DataStep({ model }: { model: OpenModel }) {
  const { setup } = model;
  const source = setup.data.value;
  const statistics = setup.loadedStatistics.value;
  const { value: summary, error } = setup.summary.value;
  // It stays on show once it is answered, since a wrong answer ruins the model.
  const asksRange =
    summary?.needsImageRange ||
    summary?.inputs.some(({ image }) => image?.rangeSource === 'options');
  return (
    <section class="step">
      <h2>Sample inputs</h2>
      {source ? (
        <FileChip
          icon="data"
          name={source.name}
          note={summary ? noteOf(summary) : error ? 'Not usable' : 'Reading…'}
          onRemove={() => setData(setup, undefined)}
        />
      ) : (
        <>
          <p class="hint">About 100 typical inputs set the ranges and prove the result.</p>
          <AddDataButtons setup={setup} size="small" />
        </>
      )}
      {summary?.member && !isRandom(source) && <p class="hint">They go to {summary.member}.</p>}
      {error && <Notice tone="error">{messageOf(error)}</Notice>}
      {isRandom(source) && (
        <Notice tone="warning">
          Ranges found on random data seldom suit real data. Use this only to try size and speed.
        </Notice>
      )}
      {asksRange && <PixelRange model={model} label="Pixel range in training" />}
      {summary?.needsImageRange && (
        <p class="hint">The model does not say what it takes, and a wrong range ruins it.</p>
      )}
      {statistics && (
        <FileChip
          icon="results"
          name={statistics.name}
          note="Statistics, in place of calibrating"
          onRemove={() => (setup.loadedStatistics.value = undefined)}
        />
      )}
    </section>
  );
}
