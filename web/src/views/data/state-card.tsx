import type { Inspection, PortInfo, StateLink } from 'bitpress';
import { shortNameIn } from '../../lib/short-names';
import type { OpenModel } from '../../state/models';
import { Card } from '../../ui/card';
import { Select } from '../../ui/select';

const isAlike = (a: PortInfo, b: PortInfo) =>
  a.type === b.type && a.shape.join() === b.shape.join();

/** Each input that some output could feed. A model's only input is for its samples. */
function linkableInputs({ inputs, outputs }: Inspection) {
  return (inputs.length > 1 ? inputs : [])
    .map((input) => ({ input, feeders: outputs.filter((output) => isAlike(input, output)) }))
    .filter(({ feeders }) => feeders.length > 0);
}

export function StateCard({ model: { inspection, setup } }: { model: OpenModel }) {
  const { links = [], keepState } = setup.dataOptions.value;
  const linkable = linkableInputs(inspection);
  const hasVariables = inspection.subgraphs.some(({ tensors }) =>
    tensors.some(({ role, type }) => role === 'variable' || type === 'resource'),
  );
  if (linkable.length === 0 && !hasVariables) return null;

  function link(input: string, output: string | undefined) {
    const next: StateLink[] = [
      ...links.filter((other) => other.input !== input),
      ...(output ? [{ input, output }] : []),
    ];
    setup.changeDataOptions({ links: next.length > 0 ? next : undefined });
  }
  return (
    <Card
      title="State"
      hint="For streaming models, whose samples follow one another. A linked pair gets one scale."
    >
      {linkable.map(({ input, feeders }) => (
        <Select
          label={`Feed ${shortNameIn({ inspection }, input.name)} from`}
          value={links.find((other) => other.input === input.name)?.output}
          choices={[
            [undefined, 'The samples'],
            ...feeders.map(
              ({ name }) => [name, `Output ${shortNameIn({ inspection }, name)}`] as const,
            ),
          ]}
          onChange={(output) => link(input.name, output)}
        />
      ))}
      {hasVariables && (
        <Select
          label="Variables"
          value={keepState}
          choices={[
            [undefined, 'Try both ways'],
            [true, 'Carry over between samples'],
            [false, 'Reset for each sample'],
          ]}
          onChange={(choice) => setup.changeDataOptions({ keepState: choice })}
        />
      )}
    </Card>
  );
}
