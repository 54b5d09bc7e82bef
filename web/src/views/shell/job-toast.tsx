import { formatPercent } from '../../lib/format';
import { timeLeft } from '../../lib/time-left';
import type { Job } from '../../state/jobs';
import { Button } from '../../ui/button';

const STAGE_NAMES: Record<string, string | undefined> = {
  auto: 'Trying recipes',
  calibrate: 'Measuring ranges on the samples',
  compress: 'Building tables',
  fit: 'Fitting the layers',
  generate: 'Continuing the prompt',
  plan: 'Choosing scales',
  search: 'Trying methods',
  validate: 'Comparing with the original',
  write: 'Writing the model',
};

export function JobToast({ job: { title, progress, cancel } }: { job: Job }) {
  const { stage = '', done = 0, total = 0, endMs } = progress.value ?? {};
  const percent = total > 0 ? Math.floor((100 * done) / total) : undefined;
  const stageName = STAGE_NAMES[stage] ?? stage.replace(/^./, (first) => first.toUpperCase());
  const share =
    stage === 'fit' ? `${Math.floor(done)} of ${total}` : formatPercent((percent ?? 0) / 100);
  return (
    <div class="job">
      <div>
        <strong>{title}</strong>
        <small aria-hidden="true">
          {stageName || 'Starting'}
          {percent !== undefined && ` · ${share}`}
          {endMs !== undefined && ` · ${timeLeft(endMs - performance.now())}`}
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
