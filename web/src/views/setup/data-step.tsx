import type { DataSummary } from 'bitpress';
import { plural } from '../../lib/format';
import { dataSource, dataSummary, isRandom, removeData } from '../../state/data';
import { show } from '../../state/navigation';
import { loadedStatistics } from '../../state/statistics';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { AddDataButtons } from '../data/add-data-buttons';

const noteOf = ({ samples, labelled }: DataSummary) =>
  `${plural(samples, 'sample')}${labelled > 0 ? ', labelled' : ''}`;

/** A wrong pixel range is the commonest way to ruin a model, and only the user can know it. */
function rangeGuess(summary: DataSummary | undefined) {
  if (!summary?.warnings.some(({ code }) => code === 'image-range-assumed')) return undefined;
  return (
    <p class="hint">
      Pixels are taken as 0 to 1.{' '}
      <button type="button" class="link" onClick={() => show('data')}>
        Was it trained so?
      </button>
    </p>
  );
}

export function DataStep() {
  const source = dataSource.value;
  const { value: summary, error } = dataSummary.value;
  return (
    <section class="step">
      <h2>Sample inputs</h2>
      {source ? (
        <FileChip
          icon="data"
          name={source.name}
          note={summary ? noteOf(summary) : error ? 'Not usable' : 'Reading…'}
          onRemove={removeData}
        />
      ) : (
        <>
          <p class="hint">About 100 typical inputs set the ranges and prove the result.</p>
          <AddDataButtons size="small" />
        </>
      )}
      {error && <Notice tone="error">{error.message}</Notice>}
      {isRandom(source) && (
        <Notice tone="warning">
          Ranges found on random data seldom suit real data. Use this only to try size and speed.
        </Notice>
      )}
      {rangeGuess(summary)}
      {loadedStatistics.value && (
        <FileChip
          icon="results"
          name={loadedStatistics.value.name}
          note="Statistics, in place of calibrating"
          onRemove={() => (loadedStatistics.value = undefined)}
        />
      )}
    </section>
  );
}
