import { inPageWords } from '../../lib/wording';
import type { Result } from '../../state/models';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';

/** Warnings that repeat what the summary says. */
const OF_THE_VERDICT = ['useless-output', 'runtime-fault'];

/** An original that is this accurate leaves no doubt about the order of the classes. */
const CONFIRMING_ACCURACY = 0.95;

export function WarningsCard({ model }: { model: Result }) {
  const { run, compression, validation } = model;
  const isOrderConfirmed = (validation?.accuracy?.reference ?? 0) >= CONFIRMING_ACCURACY;
  const warnings = (model.warnings ?? (run ?? compression)?.report.warnings ?? []).filter(
    ({ code }) =>
      !OF_THE_VERDICT.includes(code) && !(isOrderConfirmed && code === 'class-order-assumed'),
  );
  if (warnings.length === 0) return null;
  return (
    <Card title="Warnings">
      <div class="warnings">
        {warnings.map(({ message }) => (
          <Notice tone="warning">{inPageWords(message)}</Notice>
        ))}
      </div>
    </Card>
  );
}
