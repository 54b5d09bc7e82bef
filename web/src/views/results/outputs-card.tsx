import type { OutputComparison, Verdict } from 'bitpress';
import { formatNumber } from '../../lib/format';
import { formatSnr } from '../../lib/quality';
import { Card } from '../../ui/card';
import { Table } from '../../ui/table';

const METRICS = [
  ['Cosine', 'cosineSimilarity'],
  ['MSE', 'mse'],
  ['Raw KL', 'klDivergence'],
  ['Median diff ratio', 'medianDiffRatio'],
] as const;

export function OutputsCard({
  outputs,
  verdict,
}: {
  outputs: OutputComparison[];
  verdict?: Verdict;
}) {
  const judgedOf = ({ name }: OutputComparison) =>
    verdict?.outputs.find((output) => output.name === name);
  function kindsOf(output: OutputComparison) {
    const { kind, alsoJudgedAs = [] } = judgedOf(output) ?? {};
    return [kind, ...alsoJudgedAs].join(', ');
  }
  function findingOf(output: OutputComparison) {
    const judged = judgedOf(output);
    return (
      judged && <div class="finding">{`${judged.passed ? '' : 'Fails: '}${judged.finding}`}</div>
    );
  }
  return (
    <Card
      title="Error of each output"
      hint="SNR is signal over noise: every 6 dB more halves the error."
    >
      <Table
        label="Outputs"
        rows={outputs}
        columns={[
          {
            title: 'Output',
            cell: ({ name, shortName }) => (
              <span class="clip" title={name}>
                {shortName}
              </span>
            ),
          },
          { title: 'Judged as', cell: kindsOf },
          { title: 'In its own terms', cell: findingOf },
          {
            title: 'SNR',
            cell: ({ snrDb, silent }) => (silent ? 'always zero' : formatSnr(snrDb)),
            numeric: true,
          },
          ...METRICS.map(([title, key]) => ({
            title,
            cell: (output: OutputComparison) => formatNumber(output[key]),
            numeric: true,
          })),
        ]}
      />
    </Card>
  );
}
