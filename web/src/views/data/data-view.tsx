import type { OpenModel } from '../../state/models';
import { Empty } from '../../ui/empty';
import { AddDataButtons } from './add-data-buttons';
import { ImagesCard } from './images-card';
import { RangeTrialsCard } from './range-trials-card';
import { SamplesCard } from './samples-card';
import { StateCard } from './state-card';
import { StatisticsCard } from './statistics-card';
import { TablesCard } from './tables-card';

export function DataView({ model }: { model: OpenModel }) {
  const { isLanguageModel, isOneModel } = model.setup;
  const source = model.setup.data.value;
  const tables = model.setup.summary.value.value?.tables ?? [];
  return (
    <div class="page">
      {source ? (
        <SamplesCard model={model} source={source} />
      ) : (
        <div class="card">
          <Empty
            icon="data"
            title="Add sample inputs"
            text={
              isLanguageModel
                ? 'Text, or JSON Lines with a field “text”, loose or in a ZIP or folder.'
                : 'Images, WAV, text, .npy, .npz, .bin, CSV or JSON, loose or in a ZIP or folder. One folder for each class labels them.'
            }
          >
            <AddDataButtons setup={model.setup} />
          </Empty>
        </div>
      )}
      {source && tables.length > 0 && <TablesCard tables={tables} />}
      {source && <ImagesCard model={model} />}
      <RangeTrialsCard model={model} />
      {isOneModel && !isLanguageModel && (
        <div class="columns">
          <StatisticsCard model={model} />
          <StateCard model={model} />
        </div>
      )}
    </div>
  );
}
