import { boundsOf } from 'bitpress';
import type { DataSummary } from 'bitpress';
import { formatCount, formatPercent, formatShape, plural } from '../../lib/format';
import { shortNameIn } from '../../lib/short-names';
import { inPageWords } from '../../lib/wording';
import { takeLabels } from '../../state/data';
import type { OpenModel } from '../../state/models';
import type { DataSource, Holdout } from '../../state/request';
import { Card } from '../../ui/card';
import type { Choice } from '../../ui/choice';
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
import { FormatFields } from './format-fields';

const HOLDOUTS: Choice<Holdout>[] = [
  ['auto', 'Automatic'],
  ...[0, 0.1, 0.2, 0.3, 0.5].map(
    (share) => [share, share ? formatPercent(share) : 'None'] as const,
  ),
];
const MOST_CLASSES_NAMED = 12;

function labelsOf({ labelled, classes }: DataSummary): string {
  if (labelled === 0) return 'No labels: with them, results show accuracy too.';
  if (!classes) return `${plural(labelled, 'sample')} with a label.`;
  const names = classes.slice(0, MOST_CLASSES_NAMED).map((name, index) => `${index} ${name}`);
  return `Classes: ${names.join(', ')}${classes.length > names.length ? ', …' : ''}.`;
}

function summaryOf(model: OpenModel, summary: DataSummary) {
  // What was left out of a table has a card of its own.
  const warnings = summary.warnings.filter(({ code }) => code !== 'table-read');
  return (
    <>
      <Table
        label="Inputs"
        rows={summary.inputs}
        columns={[
          {
            title: 'Input',
            cell: ({ name }) => (
              <span class="clip" title={name}>
                {shortNameIn(model, name)}
              </span>
            ),
          },
          { title: 'Signature', cell: ({ signature }) => signature || '–' },
          { title: 'Type', cell: ({ type }) => <TypeBadge type={type} /> },
          { title: 'Shape', cell: ({ shape }) => formatShape(shape) },
          { title: 'Samples', cell: ({ samples }) => formatCount(samples), numeric: true },
        ]}
      />
      {!model.setup.isLanguageModel && <p class="hint">{labelsOf(summary)}</p>}
      {warnings.map(({ message }) => (
        <Notice tone="warning">{inPageWords(message)}</Notice>
      ))}
    </>
  );
}

export function SamplesCard({ model, source }: { model: OpenModel; source: DataSource }) {
  const { setup } = model;
  const classNames = setup.classNames.value;
  const { labels, signature, maxSamples, skipInvalid = false } = setup.dataOptions.value;
  const { signatures } = model.inspection;
  return (
    <Card title="Samples" hint={source.name} actions={<AddDataButtons setup={setup} />}>
      <Loaded outcome={setup.summary.value}>{(summary) => summaryOf(model, summary)}</Loaded>
      <div class="fields">
        <Select
          label="Held out to validate"
          value={setup.holdout.value}
          choices={HOLDOUTS}
          onChange={(share) => (setup.holdout.value = share)}
        />
        <NumberField
          label="Use at most"
          placeholder={setup.isLanguageModel ? '64 windows' : 'All'}
          {...boundsOf('maxSamples')}
          value={maxSamples}
          onChange={(most) => setup.changeDataOptions({ maxSamples: most })}
        />
        {signatures.length > 1 && !setup.isLanguageModel && (
          <Select
            label="Signature"
            value={signature}
            choices={[
              [undefined, 'By the names'],
              ...signatures.map(({ key }) => [key, key] as const),
            ]}
            onChange={(key) => setup.changeDataOptions({ signature: key })}
          />
        )}
        <FormatFields setup={setup} source={source} />
        {!setup.isLanguageModel && (
          <FileButton onFiles={([file]) => takeLabels(setup, file)}>Choose labels</FileButton>
        )}
      </div>
      {labels && (
        <FileChip
          icon="file"
          name={labels.name}
          note="Labels"
          onRemove={() => setup.changeDataOptions({ labels: undefined })}
        />
      )}
      {classNames && (
        <FileChip
          icon="file"
          name={classNames.file}
          note={`The names of ${formatCount(classNames.names.length)} classes`}
          onRemove={() => {
            setup.classNames.value = undefined;
            setup.changeDataOptions({ classes: undefined });
          }}
        />
      )}
      <Switch
        label="Skip invalid samples"
        hint="Leaves out NaN, infinity and broken images, with a warning."
        checked={skipInvalid}
        onChange={(on) => setup.changeDataOptions({ skipInvalid: on || undefined })}
      />
    </Card>
  );
}
