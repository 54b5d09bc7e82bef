import { download } from '../../lib/download';
import { formatBytes, withoutExtension } from '../../lib/format';
import { openStatistics } from '../../state/intake';
import { isBusy, startJob } from '../../state/jobs';
import type { OpenModel } from '../../state/models';
import { tune, tuning } from '../../state/options';
import { request } from '../../state/request';
import { calibrateFor } from '../../state/runs';
import { loadedStatistics, statistics } from '../../state/statistics';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { FileButton } from '../../ui/file-button';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { Switch } from '../../ui/switch';

/** AI Edge Quantizer's weight on the past. */
const MOVING_AVERAGE = 0.95;

const calibrateNow = (model: OpenModel) =>
  startJob({ title: 'Calibrating', failure: 'The model was not calibrated' }, async (controls) => {
    await calibrateFor(model, request.value, controls);
    loadedStatistics.value = undefined;
  });

export function StatisticsCard({ model }: { model: OpenModel }) {
  const held = statistics.value;
  return (
    <Card
      title="Statistics"
      hint="The range of every tensor, in AI Edge Quantizer's form. Load several files to merge them."
    >
      {held && (
        <FileChip
          icon="results"
          name={held.name}
          note={formatBytes(held.file.size)}
          onRemove={loadedStatistics.value && (() => (loadedStatistics.value = undefined))}
        />
      )}
      {held?.warnings.map(({ message }) => (
        <Notice tone="warning">{message}</Notice>
      ))}
      <div class="row">
        <Button disabled={isBusy.value || !request.value.data} onClick={() => calibrateNow(model)}>
          Calibrate now
        </Button>
        <FileButton icon="upload" accept=".json" onFiles={openStatistics}>
          Load
        </FileButton>
        <Button
          icon="download"
          disabled={!held}
          onClick={() =>
            held && download(`${withoutExtension(model.fileName)}_statistics.json`, held.file)
          }
        >
          Save
        </Button>
      </div>
      <Switch
        label="Moving average"
        hint="As AI Edge Quantizer does, in place of the true extremes."
        checked={tuning.value.movingAverage !== undefined}
        onChange={(on) => tune({ movingAverage: on ? MOVING_AVERAGE : undefined })}
      />
    </Card>
  );
}
