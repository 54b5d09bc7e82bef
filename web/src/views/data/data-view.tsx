import type { OpenModel } from '../../state/models';
import { Empty } from '../../ui/empty';
import { AddDataButtons } from './add-data-buttons';
import { ImagesCard } from './images-card';
import { SamplesCard } from './samples-card';
import { StateCard } from './state-card';
import { StatisticsCard } from './statistics-card';

export function DataView({ model }: { model: OpenModel }) {
  if (!model.setup.takesSamples) {
    return (
      <Empty
        icon="data"
        title="No samples needed"
        text="A .litertlm file is quantized from its weights alone."
      />
    );
  }
  const source = model.setup.data.value;
  return (
    <div class="page">
      {source ? (
        <SamplesCard model={model} source={source} />
      ) : (
        <div class="card">
          <Empty
            icon="data"
            title="Add sample inputs"
            text="Images, WAV, .npy, .npz, .bin, CSV or JSON, loose or in a ZIP or folder. One folder for each class labels them."
          >
            <AddDataButtons setup={model.setup} />
          </Empty>
        </div>
      )}
      {source && <ImagesCard model={model} source={source} />}
      {model.setup.isOneModel && (
        <div class="columns">
          <StatisticsCard model={model} />
          <StateCard model={model} />
        </div>
      )}
    </div>
  );
}
