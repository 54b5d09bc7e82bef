import type { OutputVerdict } from 'bitpress';
import { formatNumber, formatPercent } from '../../lib/format';
import { formatKl, tokenFigures } from '../../lib/language';
import { formatSnr } from '../../lib/quality';
import { termsIn } from '../../lib/terms';
import { inPageWords } from '../../lib/wording';
import type { Result } from '../../state/models';
import { Card } from '../../ui/card';
import { Stat } from '../../ui/stat';
import { basisOf, headlineOf, runtimeFindingOf, summaryOf } from './verdict-words';

export function lowest(outputs: OutputVerdict[] = [], figure: 'agreement' | 'cosine') {
  const figures = outputs.flatMap((output) => output[figure] ?? []);
  return figures.length > 0 ? Math.min(...figures) : undefined;
}

/** Boxes, masks and rankings have an agreement too, which is no share of top classes. */
export function agreementLabel(outputs: OutputVerdict[] = []): string {
  const kinds = outputs.filter(({ agreement }) => agreement !== undefined).map(({ kind }) => kind);
  if (kinds.includes('tokens')) return 'Same next token';
  return kinds.every((kind) => kind === 'classes') ? 'Same top class' : 'Agreement';
}

function figuresOf(model: Result) {
  const { validation, setup } = model;
  const verdict = setup.hasOneVerdict ? model.verdict : undefined;
  const note = `on ${basisOf(model)}`;
  const tokens = tokenFigures(verdict);
  const agreement = lowest(verdict?.outputs, 'agreement');
  const embeddings = verdict?.outputs.filter(({ kind }) => kind === 'embedding');
  const cosine = lowest(embeddings, 'cosine');
  const transcript = verdict?.outputs.find(({ kind }) => kind === 'transcript');
  return [
    transcript?.wordErrors !== undefined && {
      label: 'Words that differ',
      value: formatPercent(transcript.wordErrors),
      note,
    },
    transcript && { label: 'Next-token KL', value: formatKl(transcript.softmaxKl), note },
    tokens && { label: 'Next-token KL', value: formatKl(tokens.softmaxKl), note },
    tokens?.perplexity && {
      label: 'Perplexity',
      value: formatNumber(tokens.perplexity.quantized),
      note: `original ${formatNumber(tokens.perplexity.reference)}`,
    },
    agreement !== undefined &&
      !transcript && {
        label: agreementLabel(verdict?.outputs),
        value: formatPercent(agreement),
        note,
      },
    cosine !== undefined && { label: 'Cosine to the original', value: cosine.toFixed(4), note },
    validation &&
      !tokens && {
        label: validation.outputs.length > 1 ? 'Lowest output SNR' : 'Output SNR',
        value: formatSnr(validation.worstSnrDb),
        note,
      },
  ].flatMap((figure) => figure || []);
}

/** The figures behind the verdict. Being the first card with technical terms, it explains them. */
export function MeasurementsCard({ model }: { model: Result }) {
  const { auto, search } = model.run?.report ?? {};
  const figures = figuresOf(model);
  const findings = [
    model.setup.hasOneVerdict && summaryOf(model).replace(headlineOf(model), '').trim(),
    auto?.summary ?? search?.summary,
    runtimeFindingOf(model),
  ].flatMap((finding) => (finding ? inPageWords(finding) : []));
  if (figures.length + findings.length === 0) return null;
  const candidates = auto?.candidates.map(({ name, finding }) => `${name} ${finding}`) ?? [];
  const terms = termsIn([...figures.flatMap(Object.values), ...findings, ...candidates].join(' '));
  return (
    <Card title="Measurements">
      {figures.length > 0 && (
        <div class="stats">
          {figures.map((figure) => (
            <Stat {...figure} />
          ))}
        </div>
      )}
      {findings.length > 0 && (
        <div class="findings">
          {findings.map((finding) => (
            <p>{finding}</p>
          ))}
        </div>
      )}
      {terms.length > 0 && (
        <ul class="terms hint" aria-label="Terms">
          {terms.map(({ term, meaning }) => (
            <li>
              <dfn>{term}</dfn> {meaning}
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}
