import type { SubgraphInfo } from 'bitpress';
import { useMemo, useState } from 'preact/hooks';
import { select, selection } from '../../state/selection';
import { highlightOf, searchGraph } from './search';

/** The props of a search box over a subgraph, and what matches. */
export function useSearch(subgraph: SubgraphInfo) {
  const [query, setQuery] = useState('');
  const hits = useMemo(
    () => (query.trim() ? searchGraph(subgraph, query) : undefined),
    [subgraph, query],
  );
  const item = selection.value;
  const position =
    hits?.findIndex(({ kind, index }) => kind === item?.kind && index === item.index) ?? -1;

  return {
    matches: useMemo(() => hits && highlightOf(subgraph, hits), [hits]),
    value: query,
    status: hits && (position < 0 ? `${hits.length} found` : `${position + 1} of ${hits.length}`),
    onChange: setQuery,
    onStep(step: number) {
      const hit = hits?.at(position < 0 && step < 0 ? -1 : (position + step) % hits.length);
      if (hit) select(hit);
    },
  };
}
