import { formatPercent } from '../../lib/format';
import type { Job } from '../../state/jobs';
import { Button } from '../../ui/button';

const STAGE_NAMES: Record<string, string | undefined> = {
  auto: 'Trying recipes',
  calibrate: 'Measuring ranges on the samples',
  compress: 'Building tables',
  fit: 'Fitting the layers',
  plan: 'Choosing scales',
  search: 'Trying methods',
  validate: 'Comparing with the original',
  write: 'Writing the model',
};

export function JobToast({ job: { title, progress, cancel } }: { job: Job }) {
  const { stage = '', done = 0, total = 0 } = progress.value ?? {};
  const percent = total > 0 ? Math.floor((100 * done) / total) : undefined;
  const stageName = STAGE_NAMES[stage] ?? stage.replace(/^./, (first) => first.toUpperCase());
  return (
    <div class="job">
      <div>
        <strong>{title}</strong>
        <small aria-hidden="true">
          {stageName || 'Starting'}
          {percent !== undefined && ` · ${formatPercent(percent / 100)}`}
        </small>
      </div>
      <Button size="small" onClick={cancel}>
        Cancel
      </Button>
      <div
        class="progress"
        role="progressbar"
        aria-label={stageName || title}
        aria-valuenow={percent}
      >
        <i style={percent === undefined ? {} : { width: `${percent}%` }} />
      </div>
    </div>
  );
}
