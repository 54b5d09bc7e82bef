import { RANDOM_DATA, setData } from '../../state/data';
import { addSamples } from '../../state/intake';
import { openedModels } from '../../state/models';
import { isRandom } from '../../state/request';
import type { Setup } from '../../state/setup';
import { Button, type ButtonProps } from '../../ui/button';
import { FileButton } from '../../ui/file-button';

export function AddDataButtons({ setup, size }: Pick<ButtonProps, 'size'> & { setup: Setup }) {
  const add = (files: File[]) => addSamples(setup, files);
  const lastSamples = openedModels.value
    .map((model) => model.setup.samples.value)
    .findLast((samples) => samples && !isRandom(samples.data));
  return (
    <div class="row">
      <FileButton size={size} onFiles={add}>
        Add files
      </FileButton>
      <FileButton size={size} folder onFiles={add}>
        Add a folder
      </FileButton>
      {!setup.data.value && !setup.isLanguageModel && (
        <Button size={size} kind="quiet" onClick={() => setData(setup, RANDOM_DATA)}>
          Use random
        </Button>
      )}
      {!setup.data.value && lastSamples && (
        <Button
          size={size}
          kind="quiet"
          onClick={() => setData(setup, lastSamples.data, lastSamples.options.labels)}
        >
          <span class="clip">Use {lastSamples.data.name}</span>
        </Button>
      )}
    </div>
  );
}
