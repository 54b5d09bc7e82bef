import { formatBytes, formatMilliseconds, formatNumber, formatPercent } from '../../lib/format';
import { formatKl, tokenFigures } from '../../lib/language';
import { formatSnr } from '../../lib/quality';
import { closeModel, current, resultsOf, type OpenModel, type Result } from '../../state/models';
import { sameSamples, type Samples } from '../../state/request';
import { Badge } from '../../ui/badge';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { Table } from '../../ui/table';
import { agreementLabel, lowest } from './measurements-card';
import { basisOf, statusOf } from './verdict-words';

const percentOrDash = (share?: number) => (share === undefined ? '–' : formatPercent(share));

function nameCell(model: OpenModel) {
  if (model === current.value) return <strong aria-current="true">{model.label}</strong>;
  return (
    <button type="button" class="link" onClick={() => (current.value = model)}>
      {model.label}
    </button>
  );
}

function describeSamples({ data, options: { image } }: Samples): string {
  const range = image?.range ?? (image?.mean && `mean ${image.mean}, std ${image.std}`);
  return range ? `${data.name}, pixels ${range}` : data.name;
}

const figure = (title: string, cell: (model: Result) => string) => ({ title, cell, numeric: true });

const agreementOf = ({ verdict }: Result) => percentOrDash(lowest(verdict?.outputs, 'agreement'));

const figuresFor = (results: Result[]) => [
  figure('Output SNR', ({ validation }) => (validation ? formatSnr(validation.worstSnrDb) : '–')),
  figure(agreementLabel(results.flatMap(({ verdict }) => verdict?.outputs ?? [])), agreementOf),
  figure('Accuracy', ({ validation }) => percentOrDash(validation?.accuracy?.quantized)),
];

const LANGUAGE_FIGURES = [
  figure('KL', ({ verdict }) => formatKl(tokenFigures(verdict)?.softmaxKl)),
  figure('Perplexity', ({ verdict }) => {
    const perplexity = tokenFigures(verdict)?.perplexity;
    return perplexity ? formatNumber(perplexity.quantized) : '–';
  }),
  figure('Same next token', agreementOf),
];

const isMeasured = ({ validation, verdict }: Result) => validation ?? tokenFigures(verdict);

export function RunsCard({ of }: { of: OpenModel }) {
  const results = resultsOf(of);
  const firstAlike = (model: Result) =>
    results.find(({ samples }) => sameSamples(samples, model.samples));
  const sets = [...new Set(results.filter(isMeasured).map(firstAlike))];
  const measuredOn = (model: Result) => (
    <>
      {sets.length > 1 && isMeasured(model) && (
        <strong>Set {sets.indexOf(firstAlike(model)) + 1}: </strong>
      )}
      {basisOf(model) ?? '–'}
      {model.samples && <small class="clip">{describeSamples(model.samples)}</small>}
    </>
  );
  return (
    <Card title="Runs side by side">
      {sets.length > 1 && (
        <Notice tone="warning">
          These runs were measured on different samples, or read them differently. Compare figures
          only within a set.
        </Notice>
      )}
      <Table
        label="Runs"
        rows={results}
        columns={[
          { title: 'Run', cell: nameCell },
          {
            title: 'Verdict',
            cell: (model) => <Badge color={statusOf(model).color}>{statusOf(model).brief}</Badge>,
          },
          { title: 'Size', cell: ({ file }) => formatBytes(file.size), numeric: true },
          ...(of.setup.isLanguageModel ? LANGUAGE_FIGURES : figuresFor(results)),
          { title: 'Measured on', cell: measuredOn },
          {
            title: 'Took',
            cell: ({ run }) => (run ? formatMilliseconds(run.ms) : '–'),
            numeric: true,
          },
          {
            title: 'Remove',
            cell: (model) => (
              <Button
                kind="quiet"
                size="small"
                icon="close"
                label={`Remove ${model.label}`}
                onClick={() => closeModel(model)}
              />
            ),
            numeric: true,
          },
        ]}
      />
    </Card>
  );
}
