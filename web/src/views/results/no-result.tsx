import { compareWith } from '../../state/derive';
import { isBusy } from '../../state/jobs';
import { models, results, type OpenModel } from '../../state/models';
import { Button } from '../../ui/button';
import { Empty } from '../../ui/empty';
import { RunsCard } from './runs-card';

export function NoResult({ model }: { model: OpenModel }) {
  if (results.value.length > 0) {
    return (
      <div class="page">
        <RunsCard />
      </div>
    );
  }
  if (model.inspection.precision === 'float') {
    return (
      <Empty
        icon="results"
        title="No result yet"
        text="Quantize the model, and its size and accuracy show here."
      />
    );
  }
  const references = models.value.filter((other) => !other.source && other !== model);
  return (
    <Empty
      icon="results"
      title="How good is this model?"
      text="Open the float model that it was made from, and some samples, to measure its error layer by layer."
    >
      {references.map((reference) => (
        <Button disabled={isBusy.value} onClick={() => compareWith(model, reference)}>
          Compare with {reference.label}
        </Button>
      ))}
    </Empty>
  );
}
