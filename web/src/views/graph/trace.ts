import type { SubgraphInfo } from 'bitpress';
import { constantBehind, readersOf } from '../../lib/operators';
import type { Item } from '../../state/selection';
import type { Highlight } from './diagram';

export type Direction = 'inputs' | 'readers';

/** All that an item is computed from, or all that is computed from it. */
export function traceOf(subgraph: SubgraphInfo, item: Item, direction: Direction): Highlight {
  const tensorsBeyond = (op: number) =>
    subgraph.operators[op][direction === 'inputs' ? 'inputs' : 'outputs'].filter((at) => at >= 0);
  function opsBeyond(index: number): number[] {
    const tensor = subgraph.tensors[index];
    if (direction === 'readers') return readersOf(subgraph, tensor);
    const { producer } = tensor;
    return producer === undefined || constantBehind(subgraph, tensor) ? [] : [producer];
  }

  const ops = new Set<number>();
  const tensors = new Set(item.kind === 'op' ? tensorsBeyond(item.index) : [item.index]);
  // A loop over a set also visits what is added on the way.
  for (const tensor of tensors) {
    for (const op of opsBeyond(tensor)) {
      if (!ops.has(op)) tensorsBeyond(op).forEach((next) => tensors.add(next));
      ops.add(op);
    }
  }
  return { ops, tensors };
}
