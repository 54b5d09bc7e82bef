import { batch, computed, signal } from '@preact/signals';
import { namesOfOp } from '../lib/operators';
import { current, type OpenModel } from './models';
import { show, view } from './navigation';

/** An op or a tensor of the subgraph on show. */
export interface Item {
  kind: 'op' | 'tensor';
  index: number;
}

const place = signal<{ model?: OpenModel; subgraph: number; item?: Item }>({ subgraph: 0 });

export const subgraph = computed(() => {
  const subgraphs = current.value?.inspection.subgraphs;
  return subgraphs?.[place.value.subgraph] ?? subgraphs?.[0];
});

/** When another model goes on show, the selection moves to its item of the same name. */
export const selection = computed((): Item | undefined => {
  const { model, item } = place.value;
  if (!item || !model || model === current.value) return item;
  const before = model.inspection.subgraphs[place.value.subgraph];
  const name =
    item.kind === 'op'
      ? namesOfOp(before, before.operators[item.index]).name
      : before.tensors[item.index].name;
  return itemNamed(item.kind, name);
});

function itemNamed(kind: Item['kind'], name: string): Item | undefined {
  const tensor = subgraph.value?.tensors.find((candidate) => candidate.name === name);
  const index = kind === 'op' ? tensor?.producer : tensor?.index;
  return index === undefined ? undefined : { kind, index };
}

export function select(item: Item | undefined, inSubgraph = subgraph.value?.index ?? 0): void {
  place.value = { model: current.value, subgraph: inSubgraph, item };
}

/** Selects an item, and goes to the graph unless the view shows selections itself. */
export function reveal(item: Item, inSubgraph: number): void {
  batch(() => {
    select(item, inSubgraph);
    if (view.value !== 'tables') show('graph');
  });
}
