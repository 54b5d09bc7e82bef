import { PRECISION_NAMES } from '../../lib/describe';
import { formatBytes, plural } from '../../lib/format';
import { sum } from '../../lib/numbers';
import { startJob } from '../../state/jobs';
import { closeModel, current, openSection, type OpenModel } from '../../state/models';
import { select } from '../../state/selection';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { Select } from '../../ui/select';

const showSection = (model: OpenModel, section: number) =>
  startJob(
    { title: 'Opening the section', failure: 'Cannot open the section', file: model.file },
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
        name={model.label}
        note={`${formatBytes(model.file.size)} · ${model.bundle ? plural(model.bundle.members.length, 'model') : `${ops} · ${PRECISION_NAMES[precision]}`}`}
        onRemove={() => closeModel(model)}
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
      {shown?.bundle && (
        <Select
          label="Section on show"
          value={shown.bundle.members.indexOf(shown.bundle.shown)}
          choices={shown.bundle.members.map(({ name }, index) => [index, name])}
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
