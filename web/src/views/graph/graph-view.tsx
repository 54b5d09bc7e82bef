import { signal } from '@preact/signals';
import { useMemo } from 'preact/hooks';
import { useAsync } from '../../lib/use-async';
import { selection } from '../../state/selection';
import { Button } from '../../ui/button';
import { Empty } from '../../ui/empty';
import { Loaded } from '../../ui/loaded';
import { SearchBox } from '../../ui/search-box';
import { Segmented } from '../../ui/segmented';
import { Switch } from '../../ui/switch';
import type { Subject } from '../inspector/explorer';
import { SubgraphSelect } from '../inspector/subgraph-select';
import { tracing } from '../inspector/trace-section';
import { diagramOf } from './diagram';
import { DiagramView } from './diagram-view';
import { originalOf } from './pairing';
import { traceOf } from './trace';
import { useFolding } from './use-folding';
import { useSearch } from './use-search';

const colorByError = signal(true);
const sideBySide = signal(false);

export function GraphView({ model, subgraph }: Subject) {
  const original = useMemo(() => originalOf(model, subgraph), [model, subgraph]);
  const beside = sideBySide.value ? original : undefined;
  const { unfolded, ...folding } = useFolding(subgraph, original);
  const outcome = useAsync(
    () => Promise.all([diagramOf(subgraph, unfolded), beside && diagramOf(beside, unfolded)]),
    [subgraph, beside, unfolded],
  );
  const diagrams = outcome.value?.[0].subgraph === subgraph ? outcome.value : undefined;

  const { matches, ...search } = useSearch(subgraph);
  const [item, direction] = [selection.value, tracing.value];
  const traced = useMemo(() => {
    if (!item || !direction) return undefined;
    const trace = traceOf(subgraph, item, direction);
    const start = item.kind === 'op' ? item.index : subgraph.tensors[item.index].producer;
    if (start !== undefined) trace.ops.add(start);
    return trace;
  }, [subgraph, item, direction]);
  const hasErrors = Boolean(model.validation?.tensors.length);

  return (
    <>
      <div class="toolbar">
        <SearchBox label="Find an op or tensor" {...search} />
        <SubgraphSelect model={model} />
        {folding.hasGroups && (
          <Button onClick={folding.isAnyUnfolded ? folding.foldAll : folding.unfoldAll}>
            {folding.isAnyUnfolded ? 'Fold all' : 'Unfold all'}
          </Button>
        )}
        {hasErrors && (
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
        {original && (
          <Switch
            label="Beside the original"
            checked={sideBySide.value}
            onChange={(checked) => (sideBySide.value = checked)}
          />
        )}
      </div>
      <Loaded outcome={{ value: diagrams, error: outcome.error, pending: true }}>
        {([diagram, originalDiagram]) =>
          diagram.nodes.length === 0 ? (
            <Empty icon="graph" title="Nothing to draw" text="This subgraph has no ops." />
          ) : (
            <DiagramView
              key={subgraph}
              model={model}
              diagram={diagram}
              original={originalDiagram}
              highlight={traced ?? matches}
              colorsByError={hasErrors && colorByError.value}
              onToggle={folding.toggle}
            />
          )
        }
      </Loaded>
    </>
  );
}
