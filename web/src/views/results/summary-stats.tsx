import { formatBytes, formatMilliseconds, formatPercent } from '../../lib/format';
import { speedOf, times } from '../../lib/timing';
import { useAsync } from '../../lib/use-async';
import { inPageWords } from '../../lib/wording';
import { isBusy } from '../../state/jobs';
import type { Result } from '../../state/models';
import { timingOf } from '../../state/speed';
import { Stat } from '../../ui/stat';

const SPEED = 'Speed in this browser';

function Speed({ model }: { model: Result }) {
  const { value: timing, error } = useAsync(() => timingOf(model), [model.file, isBusy.value]);
  if (timing === null || error) {
    const expected = model.run?.report.expectedSpeed?.webAssembly;
    const estimate = expected
      ? ` Estimate: ${speedOf({ originalMs: expected, ms: 1 }).toLowerCase()}.`
      : '';
    return (
      <Stat label={SPEED} value="No figure" note={`It could not be timed steadily.${estimate}`} />
    );
  }
  if (!timing) return <Stat label={SPEED} value="Timing…" />;
  const [ms, originalMs] = [timing.ms, timing.originalMs].map(formatMilliseconds);
  return <Stat label={SPEED} value={speedOf(timing)} note={`${ms}, original ${originalMs}`} />;
}

export function SummaryStats({ model }: { model: Result }) {
  const { validation, runtime, file, source, setup } = model;
  const shrinkage = times(source.file.size / file.size, 'smaller', 'larger');
  return (
    <div class="stats">
      <Stat
        label="Size"
        value={formatBytes(file.size)}
        note={`${shrinkage} than ${formatBytes(source.file.size)}`}
      />
      {runtime?.speed !== undefined && <Speed model={model} />}
      {runtime?.status === 'skipped' && !setup.isLanguageModel && (
        <Stat label={SPEED} value="–" note={inPageWords(runtime.summary)} />
      )}
      {validation?.accuracy && (
        <Stat
          label="Accuracy"
          value={formatPercent(validation.accuracy.quantized)}
          note={`original ${formatPercent(validation.accuracy.reference)}`}
        />
      )}
    </div>
  );
}
