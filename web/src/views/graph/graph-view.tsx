import { signal } from '@preact/signals';
import type { SubgraphInfo } from 'bitpress';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { Empty } from '../../ui/empty';
import { Loaded } from '../../ui/loaded';
import { SearchBox } from '../../ui/search-box';
import { Segmented } from '../../ui/segmented';
import { SubgraphSelect } from '../inspector/subgraph-select';
import { diagramOf } from './diagram';
import { DiagramView } from './diagram-view';
import { useNodeSearch } from './use-node-search';

const colorByError = signal(true);

export function GraphView({ model, subgraph }: { model: OpenModel; subgraph: SubgraphInfo }) {
  const outcome = useAsync(() => diagramOf(subgraph), [subgraph]);
  const diagram = outcome.value?.subgraph === subgraph ? outcome.value : undefined;
  const { matches, ...search } = useNodeSearch(diagram);
  const validation = model.validation?.tensors.length ? model.validation : undefined;
  return (
    <>
      <div class="toolbar">
        <SearchBox label="Find an op or tensor" {...search} />
        <SubgraphSelect model={model} />
        {validation && (
          <Segmented
            label="Colour by"
            value={colorByError.value}
            choices={[
              [false, 'Precision'],
              [true, 'Error'],
            ]}
            onChange={(choice) => (colorByError.value = choice)}
          />
        )}
      </div>
      <Loaded outcome={{ value: diagram, error: outcome.error, pending: true }}>
        {(loaded) =>
          loaded.nodes.length === 0 ? (
            <Empty icon="graph" title="Nothing to draw" text="This subgraph has no ops." />
          ) : (
            <DiagramView
              diagram={loaded}
              matches={matches}
              validation={colorByError.value ? validation : undefined}
            />
          )
        }
      </Loaded>
    </>
  );
}
