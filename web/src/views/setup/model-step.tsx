import { PRECISION_NAMES } from '../../lib/describe';
import { formatBytes, plural } from '../../lib/format';
import { sum } from '../../lib/numbers';
import { startJob } from '../../state/jobs';
import { tell } from '../../state/messages';
import {
  closeModel,
  current,
  models,
  openSection,
  results,
  type OpenModel,
} from '../../state/models';
import { select } from '../../state/selection';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { Select } from '../../ui/select';

function close(model: OpenModel) {
  const closed = [model, ...results.value];
  closeModel(model);
  if (closed.length === 1) return;
  const run = () => {
    models.value = [...models.value, ...closed];
    current.value = closed.at(-1);
  };
  tell({
    tone: 'good',
    title: `Closed ${model.label} and its results`,
    action: { label: 'Undo', run },
  });
}

const showSection = (model: OpenModel, section: number) =>
  startJob(
    { title: 'Opening the section', failure: 'Cannot open the section' },
    async (controls) => {
      select(undefined, 0);
      await openSection(model, section, controls);
    },
  );

export function ModelStep({ model }: { model: OpenModel }) {
  const { precision, subgraphs, container } = model.inspection;
  const ops = plural(sum(subgraphs.map(({ operators }) => operators.length)), 'op');
  const shown = current.value;
  return (
    <section class="step">
      <h2>Model</h2>
      <FileChip
        icon="file"
        name={model.fileName}
        note={`${formatBytes(model.file.size)} · ${ops} · ${PRECISION_NAMES[precision]}`}
        onRemove={() => close(model)}
      />
      {container && shown && (
        <Select
          label="Section on show"
          value={shown.inspection.container?.section ?? 0}
          choices={container.sections
            .filter(({ dataType }) => dataType === 'TFLiteModel')
            .map(({ index, modelType }) => [index, `${index} ${modelType ?? ''}`])}
          onChange={(section) => showSection(shown, section)}
        />
      )}
      {(precision === 'quantized' || precision === 'mixed') && (
        <Notice tone="info">
          This model is quantized already. You can explore it, and under Deploy check, compress or
          retype it.
        </Notice>
      )}
    </section>
  );
}
