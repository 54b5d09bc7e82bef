import { formatMilliseconds, formatPercent, plural } from '../../lib/format';
import { isBusy } from '../../state/jobs';
import { checkOnLiteRt, liteRtChecks } from '../../state/litert';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Snr } from '../../ui/snr';
import { Stat } from '../../ui/stat';
import { Table } from '../../ui/table';
import type { Result } from '../../state/models';

export function LiteRtCard({ model }: { model: Result }) {
  const check = liteRtChecks.value.get(model);
  const isScores = (name: string) =>
    model.validation?.outputs.some((output) => output.name === name && 'top1Agreement' in output);
  return (
    <Card
      title="A second opinion"
      hint={
        check
          ? `LiteRT.js ran both models on ${plural(check.samples, check.random ? 'random sample' : 'sample')}. The times are this browser's, on one thread.`
          : "Runs both models in Google's own runtime, here in the browser."
      }
      actions={
        <Button icon="play" disabled={isBusy.value} onClick={() => checkOnLiteRt(model)}>
          Check on LiteRT
        </Button>
      }
    >
      {check && (
        <>
          <div class="stats">
            <Stat label="Original latency" value={formatMilliseconds(check.originalMs)} />
            <Stat label="Quantized latency" value={formatMilliseconds(check.quantizedMs)} />
          </div>
          <Table
            label="Agreement on LiteRT"
            rows={check.outputs}
            columns={[
              { title: 'Output', cell: ({ name }) => <span class="clip">{name}</span> },
              { title: 'SNR', cell: ({ snrDb }) => <Snr db={snrDb} />, numeric: true },
              {
                title: 'Same top class',
                cell: ({ name, samePeak }) => (isScores(name) ? formatPercent(samePeak) : '–'),
                numeric: true,
              },
            ]}
          />
        </>
      )}
    </Card>
  );
}
