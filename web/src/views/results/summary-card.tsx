import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { download } from '../../lib/download';
import { catchFocus } from '../../lib/focus';
import { formatBytes } from '../../lib/format';
import { inPageWords } from '../../lib/wording';
import { adviceFor, isHardlySmaller } from '../../state/advice';
import { measureResult } from '../../state/derive';
import { isBusy } from '../../state/jobs';
import { isRefused, isWithheld, type Result } from '../../state/models';
import { changeOfSamples, changeSince } from '../../state/outdated';
import { realOnly } from '../../state/request';
import { Button } from '../../ui/button';
import { Icon } from '../../ui/icon';
import { DegradedSwitch } from './degraded-switch';
import { SummaryStats } from './summary-stats';
import { headlineOf, STATUSES, statusOf } from './verdict-words';

/** A passing verdict is not shown as one where it would mislead. */
function standingOf(model: Result) {
  const status = statusOf(model);
  const change = changeSince(model);
  const doubt = { color: 'fair', icon: 'alert', isReady: false } as const;
  if (change) {
    const sentence = `You changed ${change} after this result was tested, so its test no longer counts.`;
    return { ...doubt, title: 'Out of date', sentence };
  }
  if (isHardlySmaller(model) && status === STATUSES.pass) {
    const sentence = `This recipe leaves the file at nearly its old size, or above it. ${headlineOf(model)}`;
    return { ...doubt, title: 'Hardly smaller', sentence };
  }
  return { ...status, sentence: headlineOf(model), isReady: !isRefused(model) };
}

/** A result that owes nothing to samples is measured as soon as there are some, or other ones. */
function useLateSamples(model: Result) {
  const { setup, isMeasuredLate } = model;
  const isUnmeasured = !realOnly(model.samples) || (isMeasuredLate && changeOfSamples(model));
  const isDue =
    (setup.hasOneVerdict || model.isForeign) && isUnmeasured && !setup.samplesObstacle.value;
  const samples = isDue ? realOnly(setup.samples.value) : undefined;
  const tried = useRef<unknown>(undefined);
  useEffect(() => {
    if (!samples || isBusy.value || tried.current === samples) return;
    tried.current = samples;
    void measureResult(model);
  }, [samples, isBusy.value]);
}

function Handover({ model, isReady }: { model: Result; isReady: boolean }) {
  if (model.run?.savedToDisk) return <span class="hint">Saved as {model.fileName}</span>;
  if (isWithheld(model)) return null;
  return (
    <Button
      kind={isReady ? 'primary' : 'plain'}
      size="large"
      icon="download"
      onClick={() => download(model.fileName, model.file)}
    >
      {changeSince(model) ? 'Download anyway' : 'Download model'}
    </Button>
  );
}

export function SummaryCard({ model }: { model: Result }) {
  const { file, source, run, compression } = model;
  const { title, sentence, color, icon, isReady } = standingOf(model);
  const advice = adviceFor(model);
  const footprint = (run ?? compression)?.report.footprint;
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
            <p>{inPageWords(sentence)}</p>
          </div>
        </div>
        <Handover model={model} isReady={isReady} />
      </header>
      <SummaryStats model={model} />
      <div class="size-bar" aria-hidden="true">
        <i style={{ width: `${(100 * file.size) / Math.max(file.size, source.file.size)}%` }} />
      </div>
      {footprint && (
        <p>
          Needs about {formatBytes(footprint.arenaBytes)} of RAM and{' '}
          {formatBytes(footprint.flashBytes)} of flash.
        </p>
      )}
      {advice && (
        <div class="row" role="group" aria-label="Next step">
          <Button
            kind={isReady ? 'plain' : 'primary'}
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
    </section>
  );
}
