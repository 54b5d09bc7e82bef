import { download } from '../../lib/download';
import { formatBytes } from '../../lib/format';
import { inPageWords } from '../../lib/wording';
import { openStatistics } from '../../state/intake';
import { isBusy } from '../../state/jobs';
import type { OpenModel } from '../../state/models';
import { statisticsFileName } from '../../state/naming';
import { startCalibration } from '../../state/statistics';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { FileButton } from '../../ui/file-button';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';
import { Switch } from '../../ui/switch';

/** AI Edge Quantizer's weight on the past. */
const MOVING_AVERAGE = 0.95;

export function StatisticsCard({ model }: { model: OpenModel }) {
  const { setup } = model;
  const { loadedStatistics, tuning } = setup;
  const held = setup.statistics.value;
  const samples = setup.samplesObstacle.value ? undefined : setup.samples.value;
  async function calibrateNow() {
    if (samples && (await startCalibration(setup, setup.request.value, samples)))
      loadedStatistics.value = undefined;
  }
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
        <Notice tone="warning">{inPageWords(message)}</Notice>
      ))}
      <div class="row">
        <Button disabled={isBusy.value || !samples} onClick={calibrateNow}>
          Calibrate now
        </Button>
        <FileButton icon="upload" accept=".json" onFiles={(files) => openStatistics(model, files)}>
          Load
        </FileButton>
        <Button
          icon="download"
          disabled={!held}
          onClick={() => held && download(statisticsFileName(model), held.file)}
        >
          Save
        </Button>
      </div>
      <Switch
        label="Moving average"
        hint="As AI Edge Quantizer does, in place of the true extremes."
        checked={tuning.value.movingAverage !== undefined}
        onChange={(on) => setup.tune({ movingAverage: on ? MOVING_AVERAGE : undefined })}
      />
    </Card>
  );
}
