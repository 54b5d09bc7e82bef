import type { Inspection } from 'bitpress';

const indexes = new WeakMap<Inspection, Map<string, string>>();

/** The short name of a model's tensor, given its full one. */
export function shortNameIn({ inspection }: { inspection: Inspection }, name: string): string {
  const index =
    indexes.get(inspection) ??
    new Map(
      inspection.subgraphs.flatMap(({ tensors }) =>
        tensors.map((tensor) => [tensor.name, tensor.shortName] as const),
      ),
    );
  indexes.set(inspection, index);
  return index.get(name) ?? name;
}
