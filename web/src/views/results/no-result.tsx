import { compareWith } from '../../state/derive';
import { isBusy } from '../../state/jobs';
import { openedModels, resultsOf, type OpenModel } from '../../state/models';
import { realOnly } from '../../state/request';
import { Button } from '../../ui/button';
import { Empty } from '../../ui/empty';
import { RunsCard } from './runs-card';

function CompareOffer({ model }: { model: OpenModel }) {
  const hasSamples = ({ setup }: OpenModel) => realOnly(setup.samples.value) !== undefined;
  return (
    <Empty
      icon="results"
      title="How good is this model?"
      text="Open the float model that it was made from, and some samples, to measure its error layer by layer."
    >
      {openedModels.value
        .filter((other) => other !== model)
        .map((reference) => (
          <Button
            disabled={isBusy.value || ![model, reference].some(hasSamples)}
            onClick={() => compareWith(model, reference)}
          >
            Compare with {reference.label}
          </Button>
        ))}
    </Empty>
  );
}

export function NoResult({ model }: { model: OpenModel }) {
  const offer = model.inspection.precision !== 'float' && <CompareOffer model={model} />;
  if (resultsOf(model).length > 0) {
    return (
      <div class="page">
        <RunsCard of={model} />
        {offer}
      </div>
    );
  }
  return (
    offer || (
      <Empty
        icon="results"
        title="No result yet"
        text="Quantize the model, and its size and accuracy show here."
      />
    )
  );
}
