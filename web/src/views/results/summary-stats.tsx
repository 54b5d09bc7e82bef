import type { OutputVerdict, RuntimeCheck } from 'bitpress';
import { formatBytes, formatMilliseconds, formatNumber, formatPercent } from '../../lib/format';
import { formatKl, tokenFigures } from '../../lib/language';
import { formatSnr } from '../../lib/quality';
import { inPageWords } from '../../lib/wording';
import type { Result } from '../../state/models';
import { Stat } from '../../ui/stat';
import { basisOf } from './verdict-words';

function times(ratio: number, more: string, less: string): string {
  const factor = Math.max(ratio, 1 / ratio);
  return `${factor.toFixed(factor < 1.1 ? 2 : 1)}× ${ratio >= 1 ? more : less}`;
}

export function lowest(
  outputs: OutputVerdict[] = [],
  figure: 'agreement' | 'cosine' | 'columnSnrDb',
) {
  const figures = outputs.flatMap((output) => output[figure] ?? []);
  return figures.length > 0 ? Math.min(...figures) : undefined;
}

/** Timings that differ by less are not told apart. */
const LEAST_FACTOR = 1.1;

export function speedOf({ speed }: RuntimeCheck): string | undefined {
  if (!speed) return undefined;
  return Math.max(speed, 1 / speed) < LEAST_FACTOR ? 'As fast' : times(speed, 'faster', 'slower');
}

function Speed({ runtime }: { runtime: RuntimeCheck }) {
  const { ms, originalMs, summary } = runtime;
  const speed = speedOf(runtime);
  const label = 'Speed on LiteRT';
  if (!speed || !ms || !originalMs)
    return <Stat label={label} value="–" note={inPageWords(summary)} />;
  const note = `${formatMilliseconds(ms)}, original ${formatMilliseconds(originalMs)}`;
  return <Stat label={label} value={speed} note={note} />;
}

export function SummaryStats({ model }: { model: Result }) {
  const { validation, runtime, file, source, setup } = model;
  const verdict = setup.hasOneVerdict ? model.verdict : undefined;
  const note = `on ${basisOf(model)}`;
  const tokens = tokenFigures(verdict);
  const agreement = lowest(verdict?.outputs, 'agreement');
  const cosine = lowest(
    verdict?.outputs.filter(({ kind }) => kind === 'embedding'),
    'cosine',
  );
  const shrinkage = times(source.file.size / file.size, 'smaller', 'larger');
  return (
    <div class="stats">
      {validation?.accuracy && (
        <Stat
          label="Accuracy"
          value={formatPercent(validation.accuracy.quantized)}
          note={`original ${formatPercent(validation.accuracy.reference)}`}
        />
      )}
      {tokens && <Stat label="Next-token KL" value={formatKl(tokens.softmaxKl)} note={note} />}
      {tokens?.perplexity && (
        <Stat
          label="Perplexity"
          value={formatNumber(tokens.perplexity.quantized)}
          note={`original ${formatNumber(tokens.perplexity.reference)}`}
        />
      )}
      {agreement !== undefined && (
        <Stat
          label={tokens ? 'Same next token' : 'Same top class'}
          value={formatPercent(agreement)}
          note={note}
        />
      )}
      {cosine !== undefined && (
        <Stat label="Cosine to the original" value={cosine.toFixed(4)} note={note} />
      )}
      <Stat
        label="Size"
        value={formatBytes(file.size)}
        note={`${shrinkage} than ${formatBytes(source.file.size)}`}
      />
      {runtime && !tokens && <Speed runtime={runtime} />}
      {validation && !tokens && (
        <Stat
          label={validation.outputs.length > 1 ? 'Lowest output SNR' : 'Output SNR'}
          value={formatSnr(validation.worstSnrDb)}
          note={note}
        />
      )}
    </div>
  );
}
