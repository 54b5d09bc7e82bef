import type { OpenModel } from '../../state/models';
import { select, subgraph } from '../../state/selection';
import { Select } from '../../ui/select';

export function SubgraphSelect({ model: { inspection } }: { model: OpenModel }) {
  if (inspection.subgraphs.length < 2) return null;
  const nameOf = (index: number, name: string) =>
    inspection.signatures.find((signature) => signature.subgraph === index)?.key ?? name;
  return (
    <Select
      label="Subgraph"
      hideLabel
      value={subgraph.value?.index ?? 0}
      choices={inspection.subgraphs.map(({ index, name }) => [
        index,
        `Subgraph ${index} ${nameOf(index, name)}`,
      ])}
      onChange={(index) => select(undefined, index)}
    />
  );
}
