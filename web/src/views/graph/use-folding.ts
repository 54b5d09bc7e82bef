import type { SubgraphInfo } from 'bitpress';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { keptState } from '../../lib/kept-state';
import { select, selection } from '../../state/selection';
import { groupsHiding } from './diagram';
import { groupsIn, isGroup, outlineOf, type Group } from './groups';

const NONE: ReadonlySet<string> = new Set();
const useUnfolded = keptState(NONE);

/**
 * The keys of the unfolded groups, which an original shares with its results. The groups around
 * the selected item unfold by themselves, so folding clears the selection.
 */
export function useFolding(subgraph: SubgraphInfo, original: SubgraphInfo | undefined) {
  const [kept, keep] = useUnfolded(original ?? subgraph);
  const item = selection.value;
  const unfolded = useMemo(() => {
    const hiding = item ? groupsHiding(subgraph, item).filter(({ key }) => !kept.has(key)) : [];
    return hiding.length > 0 ? new Set([...kept, ...hiding.map(({ key }) => key)]) : kept;
  }, [kept, subgraph, item]);
  useLayoutEffect(() => keep(unfolded), [unfolded]);
  const groups = useMemo(() => groupsIn(outlineOf(subgraph)), [subgraph]);

  function fold(next: Iterable<string>) {
    select(undefined);
    keep(new Set(next));
  }
  return {
    unfolded,
    hasGroups: groups.length > 0,
    isAnyUnfolded: outlineOf(subgraph).some(
      (member) => isGroup(member) && unfolded.has(member.key),
    ),
    toggle: ({ key }: Group) =>
      fold(unfolded.has(key) ? [...unfolded].filter((other) => other !== key) : [...unfolded, key]),
    foldAll: () => fold([]),
    unfoldAll() {
      const all = original ? [...groups, ...groupsIn(outlineOf(original))] : groups;
      keep(new Set(all.map(({ key }) => key)));
    },
  };
}
