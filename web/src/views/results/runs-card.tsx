import { formatBytes, formatMilliseconds, formatPercent } from '../../lib/format';
import { closeModel, current, results, type OpenModel } from '../../state/models';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Snr } from '../../ui/snr';
import { Table } from '../../ui/table';

const percentOrDash = (share?: number) => (share === undefined ? '–' : formatPercent(share));

function nameCell(model: OpenModel) {
  if (model === current.value) return <strong aria-current="true">{model.label}</strong>;
  return (
    <button type="button" class="link" onClick={() => (current.value = model)}>
      {model.label}
    </button>
  );
}

export function RunsCard() {
  return (
    <Card title="Runs side by side">
      <Table
        label="Runs"
        rows={results.value}
        columns={[
          { title: 'Run', cell: nameCell },
          { title: 'Size', cell: ({ file }) => formatBytes(file.size), numeric: true },
          {
            title: 'Output SNR',
            cell: ({ validation }) => (validation ? <Snr db={validation.worstSnrDb} /> : '–'),
            numeric: true,
          },
          {
            title: 'Same top class',
            cell: ({ validation }) => percentOrDash(validation?.outputs[0]?.top1Agreement),
            numeric: true,
          },
          {
            title: 'Accuracy',
            cell: ({ validation }) => percentOrDash(validation?.accuracy?.quantized),
            numeric: true,
          },
          {
            title: 'Took',
            cell: ({ run }) => (run ? formatMilliseconds(run.ms) : '–'),
            numeric: true,
          },
          {
            title: 'Remove',
            cell: (model) => (
              <Button
                kind="quiet"
                size="small"
                icon="close"
                label={`Remove ${model.label}`}
                onClick={() => closeModel(model)}
              />
            ),
            numeric: true,
          },
        ]}
      />
    </Card>
  );
}
