import { useMemo, useState } from 'preact/hooks';
import { formatShape } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import { constantBehind, tensorsAt } from '../../lib/operators';
import { select, selection } from '../../state/selection';
import { searchRows } from '../../ui/column';
import { nodeOf, type Diagram } from './diagram';

/** Its op, and the names and shapes of its results and constants, packed or not. */
function textOf({ nodes, subgraph }: Diagram, node: number): string {
  const { kind, index, title } = nodes[node];
  const { inputs, outputs } =
    kind === 'op' ? subgraph.operators[index] : { inputs: [], outputs: [index] };
  const constants = tensorsAt(subgraph, inputs).flatMap((input) => {
    const constant = constantBehind(subgraph, input);
    return constant ? [input, constant] : [];
  });
  const tensors = [...tensorsAt(subgraph, outputs), ...constants];
  return [
    title,
    ...tensors.flatMap(({ name, shortName, shape }) => [name, shortName, formatShape(shape)]),
  ].join(' ');
}

/** The props of a search box over a diagram, and the nodes that match. */
export function useNodeSearch(diagram: Diagram | undefined) {
  const [query, setQuery] = useState('');
  const found = useMemo(() => {
    if (!diagram || !query.trim()) return undefined;
    return searchRows(upTo(diagram.nodes.length), (node) => textOf(diagram, node), query);
  }, [diagram, query]);
  const position = diagram && found ? found.indexOf(nodeOf(diagram, selection.value)) : -1;

  return {
    matches: useMemo(() => found && new Set(found), [found]),
    value: query,
    status:
      found && (position < 0 ? `${found.length} found` : `${position + 1} of ${found.length}`),
    onChange: setQuery,
    onStep(step: number) {
      const node = found?.at(position < 0 && step < 0 ? -1 : (position + step) % found.length);
      if (diagram && node !== undefined) select(diagram.nodes[node]);
    },
  };
}
