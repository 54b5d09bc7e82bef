import type { OpenModel } from '../../state/models';
import { show } from '../../state/navigation';
import { showsRangeTrials } from '../../state/range-trials';
import { isRandom } from '../../state/request';
import type { Setup } from '../../state/setup';
import { FileButton } from '../../ui/file-button';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { AddDataButtons } from '../data/add-data-buttons';
import { PixelRange } from '../data/pixel-range';
import { CheckpointChoice } from './checkpoint-choice';
import { MemberSamples } from './member-samples';
import { SampleFiles } from './sample-files';

function TokenizerChoice({ setup }: { setup: Setup }) {
  const { tokenizer, checkpoint } = setup.dataOptions.value;
  const choose = (file?: File) => setup.changeDataOptions({ tokenizer: file });
  if (tokenizer)
    return (
      <FileChip icon="file" name={tokenizer.name} note="Tokenizer" onRemove={() => choose()} />
    );
  const isAskedFor = /tokenizer/.test(String(setup.summary.value.error));
  if (!isAskedFor && (!setup.isLanguageModel || setup.hasOwnTokenizer || checkpoint)) return null;
  return (
    <div class="row">
      <FileButton size="small" onFiles={([file]) => choose(file)}>
        Choose a tokenizer
      </FileButton>
    </div>
  );
}

function compareRanges() {
  showsRangeTrials.value = true;
  show('data');
}

export function DataStep({ model }: { model: OpenModel }) {
  const { setup } = model;
  const source = setup.data.value;
  const statistics = setup.loadedStatistics.value;
  const { value: summary, error } = setup.summary.value;
  const { range, mean } = setup.dataOptions.value.image ?? {};
  // It stays once it is answered, since a wrong answer ruins the model or makes the samples fail.
  const asksRange =
    summary?.needsImageRange ||
    ((range ?? mean) &&
      (error ?? summary?.inputs.some(({ image }) => image?.rangeSource === 'options')));
  return (
    <section class="step">
      <h2>Sample inputs</h2>
      {source ? (
        <SampleFiles setup={setup} source={source} />
      ) : (
        <p class="hint">
          {setup.isLanguageModel
            ? 'A text file of 100 kB or more, like what the model will read, fits and proves the result.'
            : 'About 100 typical inputs. Most tune the result, and the rest test it.'}
        </p>
      )}
      {setup.members.length > 1 ? (
        <MemberSamples setup={setup} />
      ) : (
        !source && <AddDataButtons setup={setup} size="small" />
      )}
      <CheckpointChoice model={model} />
      <TokenizerChoice setup={setup} />
      {isRandom(source) && (
        <Notice tone="warning">
          Ranges found on random data seldom suit real data. Use this only to try size and speed.
        </Notice>
      )}
      {asksRange && <PixelRange model={model} label="Pixel range in training" />}
      {summary?.needsImageRange && (
        <p class="hint">
          The model does not say how its pixels are scaled, and a wrong range ruins it.{' '}
          <button type="button" class="link" onClick={compareRanges}>
            Not sure? Compare the ranges
          </button>
        </p>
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
