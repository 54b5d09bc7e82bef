import { checkpointFolder } from '../../lib/checkpoint';
import { baseName } from '../../lib/file-names';
import { chooseCheckpoint } from '../../state/intake';
import type { OpenModel } from '../../state/models';
import { FileButton } from '../../ui/file-button';
import { FileChip } from '../../ui/file-chip';

export function CheckpointChoice({ model: { setup, inspection } }: { model: OpenModel }) {
  const { checkpoint } = setup.dataOptions.value;
  if (checkpoint) {
    return (
      <FileChip
        icon="folder"
        name={checkpointFolder(checkpoint) || baseName(checkpoint[0].name)}
        note="Hugging Face checkpoint"
        onRemove={() => setup.changeDataOptions({ checkpoint: undefined })}
      />
    );
  }
  const isAskedFor = /--checkpoint/.test(String(setup.summary.value.error));
  if (!isAskedFor && !inspection.encoderDecoder) return null;
  return (
    <>
      <p class="hint">
        The model's Hugging Face folder says how it takes its input and writes text. Its weights are
        not needed.
      </p>
      <div class="row">
        <FileButton size="small" folder onFiles={(files) => chooseCheckpoint(setup, files)}>
          Choose the checkpoint
        </FileButton>
      </div>
    </>
  );
}
