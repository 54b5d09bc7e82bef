import type { DataSummary } from 'bitpress';
import { plural } from '../../lib/format';
import { messageOf } from '../../lib/wording';
import { setData } from '../../state/data';
import type { OpenModel } from '../../state/models';
import { isRandom } from '../../state/request';
import type { Setup } from '../../state/setup';
import { FileButton } from '../../ui/file-button';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { AddDataButtons } from '../data/add-data-buttons';
import { PixelRange } from '../data/pixel-range';

const noteOf = ({ samples, labelled, inputs }: DataSummary) =>
  inputs[0]?.signature === 'window'
    ? `${plural(samples, 'window')} of up to ${inputs[0].shape[1]} tokens`
    : `${plural(samples, 'sample')}${labelled > 0 ? ', labelled' : ''}`;

function TokenizerChoice({ setup }: { setup: Setup }) {
  const { tokenizer } = setup.dataOptions.value;
  const choose = (file?: File) => setup.changeDataOptions({ tokenizer: file });
  if (tokenizer)
    return (
      <FileChip icon="file" name={tokenizer.name} note="Tokenizer" onRemove={() => choose()} />
    );
  const isAskedFor = /tokenizer/.test(String(setup.summary.value.error));
  if (!isAskedFor && (!setup.isLanguageModel || setup.hasOwnTokenizer)) return null;
  return (
    <div class="row">
      <FileButton size="small" onFiles={([file]) => choose(file)}>
        Choose a tokenizer
      </FileButton>
    </div>
  );
}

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
          <p class="hint">
            {setup.isLanguageModel
              ? 'A text file of 100 kB or more, like what the model will read, fits and proves the result.'
              : 'About 100 typical inputs set the ranges and prove the result.'}
          </p>
          <AddDataButtons setup={setup} size="small" />
        </>
      )}
      {summary?.member && !isRandom(source) && <p class="hint">They go to {summary.member}.</p>}
      {error && <Notice tone="error">{messageOf(error)}</Notice>}
      <TokenizerChoice setup={setup} />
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
