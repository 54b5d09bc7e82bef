import type { DataSummary } from 'bitpress';
import { formatCount, formatPercent, formatShape, plural } from '../../lib/format';
import {
  changeDataOptions,
  chosenHoldout,
  dataOptions,
  dataSummary,
  holdout,
  type DataSource,
} from '../../state/data';
import type { OpenModel } from '../../state/models';
import { Card } from '../../ui/card';
import { FileButton } from '../../ui/file-button';
import { FileChip } from '../../ui/file-chip';
import { Loaded } from '../../ui/loaded';
import { Notice } from '../../ui/notice';
import { NumberField } from '../../ui/number-field';
import { Select } from '../../ui/select';
import { Switch } from '../../ui/switch';
import { Table } from '../../ui/table';
import { TypeBadge } from '../../ui/type-badge';
import { AddDataButtons } from './add-data-buttons';

const HOLDOUTS = [0, 0.1, 0.2, 0.3, 0.5].map(
  (share) => [share, share ? formatPercent(share) : 'None'] as const,
);
const MOST_CLASSES_NAMED = 12;

function labelsOf({ labelled, classes }: DataSummary): string {
  if (labelled === 0) return 'No labels: with them, results show accuracy too.';
  if (!classes) return `${plural(labelled, 'sample')} with a label.`;
  const names = classes.slice(0, MOST_CLASSES_NAMED).map((name, index) => `${index} ${name}`);
  return `Classes, from the folders: ${names.join(', ')}${classes.length > names.length ? ', …' : ''}.`;
}

function summaryOf(summary: DataSummary) {
  return (
    <>
      <Table
        label="Inputs"
        rows={summary.inputs}
        columns={[
          { title: 'Input', cell: ({ name }) => <span class="clip">{name}</span> },
          { title: 'Signature', cell: ({ signature }) => signature || '–' },
          { title: 'Type', cell: ({ type }) => <TypeBadge type={type} /> },
          { title: 'Shape', cell: ({ shape }) => formatShape(shape) },
          { title: 'Samples', cell: ({ samples }) => formatCount(samples), numeric: true },
        ]}
      />
      <p class="hint">{labelsOf(summary)}</p>
      {summary.warnings.map(({ message }) => (
        <Notice tone="warning">{message}</Notice>
      ))}
    </>
  );
}

export function SamplesCard({ model, source }: { model: OpenModel; source: DataSource }) {
  const { labels, signature, maxSamples, skipInvalid = false } = dataOptions.value;
  const { signatures } = model.inspection;
  return (
    <Card title="Samples" hint={source.name} actions={<AddDataButtons />}>
      <Loaded outcome={dataSummary.value}>{summaryOf}</Loaded>
      <div class="fields">
        <Select
          label="Held out to validate"
          value={holdout.value}
          choices={HOLDOUTS}
          onChange={(share) => (chosenHoldout.value = share)}
        />
        <NumberField
          label="Use at most"
          placeholder="All"
          min={1}
          value={maxSamples}
          onChange={(most) => changeDataOptions({ maxSamples: most })}
        />
        {signatures.length > 1 && (
          <Select
            label="Signature"
            value={signature}
            choices={[
              [undefined, 'By the names'],
              ...signatures.map(({ key }) => [key, key] as const),
            ]}
            onChange={(key) => changeDataOptions({ signature: key })}
          />
        )}
        <FileButton onFiles={([file]) => changeDataOptions({ labels: file })}>
          Choose labels
        </FileButton>
      </div>
      {labels && (
        <FileChip
          icon="file"
          name={labels.name}
          note="Labels"
          onRemove={() => changeDataOptions({ labels: undefined })}
        />
      )}
      <Switch
        label="Skip invalid samples"
        hint="Passes over NaN, infinity and broken images, with a warning."
        checked={skipInvalid}
        onChange={(on) => changeDataOptions({ skipInvalid: on || undefined })}
      />
    </Card>
  );
}
