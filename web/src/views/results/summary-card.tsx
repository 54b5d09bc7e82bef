import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { download } from '../../lib/download';
import { catchFocus } from '../../lib/focus';
import { inPageWords } from '../../lib/wording';
import { adviceFor } from '../../state/advice';
import { measureResult, realOnly } from '../../state/derive';
import { isBusy } from '../../state/jobs';
import { isRefused, isWithheld, type Result } from '../../state/models';
import { Button } from '../../ui/button';
import { Icon } from '../../ui/icon';
import { Notice } from '../../ui/notice';
import { DegradedSwitch } from './degraded-switch';
import { SummaryStats } from './summary-stats';
import { runtimeFindingOf, statusOf, summaryOf } from './verdict-words';

/** Warnings that repeat what the heading says. */
const OF_THE_VERDICT = ['useless-output', 'runtime-fault'];

/** An original that is this accurate leaves no doubt about the order of the classes. */
const CONFIRMING_ACCURACY = 0.95;

function warningsOf({ run, compression, validation }: Result) {
  const isOrderConfirmed = (validation?.accuracy?.reference ?? 0) >= CONFIRMING_ACCURACY;
  return ((run ?? compression)?.report.warnings ?? []).filter(
    ({ code }) =>
      !OF_THE_VERDICT.includes(code) && !(isOrderConfirmed && code === 'class-order-assumed'),
  );
}

/** A result that was made without real samples is measured as soon as there are some. */
function useLateSamples(model: Result) {
  const { setup } = model;
  const isDue = setup.hasOneVerdict && !realOnly(model.samples) && !setup.samplesObstacle.value;
  const samples = isDue ? realOnly(setup.samples.value) : undefined;
  const tried = useRef<unknown>(undefined);
  useEffect(() => {
    if (!samples || isBusy.value || tried.current === samples) return;
    tried.current = samples;
    void measureResult(model);
  }, [samples, isBusy.value]);
}

function Handover({ model }: { model: Result }) {
  if (model.run?.savedToDisk) return <span class="hint">Saved as {model.fileName}</span>;
  if (isWithheld(model)) return null;
  return (
    <Button
      kind={isRefused(model) ? 'plain' : 'primary'}
      size="large"
      icon="download"
      onClick={() => download(model.fileName, model.file)}
    >
      Download model
    </Button>
  );
}

export function SummaryCard({ model }: { model: Result }) {
  const { file, source, run } = model;
  const { title, color, icon } = statusOf(model);
  const advice = adviceFor(model);
  const runtimeFinding = runtimeFindingOf(model);
  const warnings = warningsOf(model);
  const heading = useRef<HTMLHeadingElement>(null);
  // A result starts at its verdict, wherever the one before was scrolled to.
  useLayoutEffect(() => {
    // Both force a layout, which is left to the frame so as not to lengthen the task that rendered.
    const frame = requestAnimationFrame(() => {
      heading.current?.closest('main')?.scrollTo(0, 0);
      catchFocus(heading.current);
    });
    return () => cancelAnimationFrame(frame);
  }, []);
  useLateSamples(model);
  return (
    <section class="card summary" aria-label="Summary" style={{ '--grade': `var(--${color})` }}>
      <header>
        <div class="verdict">
          <Icon name={icon} />
          <div>
            <h2 ref={heading} tabIndex={-1}>
              {title}
            </h2>
            <p class="hint">{inPageWords(summaryOf(model))}</p>
          </div>
        </div>
        <Handover model={model} />
      </header>
      <SummaryStats model={model} />
      <div class="size-bar" aria-hidden="true">
        <i style={{ width: `${(100 * file.size) / Math.max(file.size, source.file.size)}%` }} />
      </div>
      {run?.report.auto && <p>{inPageWords(run.report.auto.summary)}</p>}
      {runtimeFinding && <p class="hint">{runtimeFinding}</p>}
      {run?.widened && <p>Kept wider: {run.widened.join(', ')}.</p>}
      {advice && (
        <div class="row" role="group" aria-label="Next step">
          <Button
            kind={isRefused(model) ? 'primary' : 'plain'}
            disabled={isBusy.value}
            onClick={advice.take}
          >
            {advice.label}
          </Button>
          <span class="hint">{advice.why}</span>
        </div>
      )}
      {isRefused(model) && (
        <DegradedSwitch setup={model.setup} hint="Offers this model for download all the same." />
      )}
      {warnings.length > 0 && (
        <div class="warnings">
          {warnings.map(({ message }) => (
            <Notice tone="warning">{inPageWords(message)}</Notice>
          ))}
        </div>
      )}
    </section>
  );
}
