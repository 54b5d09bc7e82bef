import { download } from '../../lib/download';
import { formatBytes, formatPercent, plural } from '../../lib/format';
import { formatSnr } from '../../lib/quality';
import type { Result } from '../../state/models';
import { Button } from '../../ui/button';
import { Icon } from '../../ui/icon';
import { Notice } from '../../ui/notice';
import { Stat } from '../../ui/stat';
import { verdictOf, warningsOf } from './verdict';

function sizeChange(before: number, after: number): string {
  const [ratio, word] = after <= before ? [before / after, 'smaller'] : [after / before, 'larger'];
  return `${ratio.toFixed(ratio < 1.1 ? 2 : 1)}× ${word} than ${formatBytes(before)}`;
}

export function SummaryCard({ model }: { model: Result }) {
  const { validation, file, source } = model;
  const { grade, title, advice } = verdictOf(model);
  const agreement = validation?.outputs.find((output) => 'top1Agreement' in output)?.top1Agreement;
  const largest = Math.max(file.size, source.file.size);
  return (
    <section class="card summary" aria-label="Summary" style={{ '--grade': `var(--${grade})` }}>
      <header>
        <div class="verdict">
          <Icon name={grade === 'good' ? 'check' : grade === 'other' ? 'info' : 'alert'} />
          <div>
            <h2>{title}</h2>
            <p class="hint">{advice}</p>
          </div>
        </div>
        {model.run?.savedToDisk ? (
          <span class="hint">Saved as {model.fileName}</span>
        ) : (
          <Button
            kind={grade === 'poor' ? 'plain' : 'primary'}
            size="large"
            icon="download"
            onClick={() => download(model.fileName, file)}
          >
            Download model
          </Button>
        )}
      </header>
      <div class="stats">
        <Stat
          label="Size"
          value={formatBytes(file.size)}
          note={sizeChange(source.file.size, file.size)}
        />
        {validation && (
          <Stat
            label={validation.outputs.length > 1 ? 'Lowest output SNR' : 'Output SNR'}
            value={formatSnr(validation.worstSnrDb)}
            note={`on ${plural(validation.samples, model.run?.request.dataOptions.holdout ? 'held-out sample' : 'sample')}`}
          />
        )}
        {agreement !== undefined && (
          <Stat label="Same top class" value={formatPercent(agreement)} note="as the original" />
        )}
        {validation?.accuracy && (
          <Stat
            label="Accuracy"
            value={formatPercent(validation.accuracy.quantized)}
            note={`original ${formatPercent(validation.accuracy.reference)}`}
          />
        )}
      </div>
      <div class="size-bar" aria-hidden="true">
        <i style={{ width: `${(100 * file.size) / largest}%` }} />
      </div>
      {warningsOf(model).length > 0 && (
        <div class="warnings">
          {warningsOf(model).map(({ message }) => (
            <Notice tone="warning">{message}</Notice>
          ))}
        </div>
      )}
    </section>
  );
}
