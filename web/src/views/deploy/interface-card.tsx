import type { InterfaceType, PortInfo } from 'bitpress';
import { useState } from 'preact/hooks';
import { INTERFACE_TYPES } from '../../lib/describe';
import { portsWithoutScale } from '../../lib/ports';
import { shortNameIn } from '../../lib/short-names';
import { retypeModel } from '../../state/derive';
import { isBusy } from '../../state/jobs';
import type { OpenModel } from '../../state/models';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { NumberField } from '../../ui/number-field';
import { Select } from '../../ui/select';

interface Parameters {
  scale: number;
  zeroPoint: number;
}

function typeChoices(ports: PortInfo[]) {
  const now = [...new Set(ports.map(({ type }) => type))].join(', ');
  return [[undefined, `Keep ${now}`] as const, ...INTERFACE_TYPES.filter(([type]) => type !== now)];
}

export function InterfaceCard({ model }: { model: OpenModel }) {
  const { inputs, outputs } = model.inspection;
  const [inputType, setInputType] = useState<InterfaceType>();
  const [outputType, setOutputType] = useState<InterfaceType>();
  const [given, setGiven] = useState(new Map<string, Partial<Parameters>>());

  const unscaled = [
    ...portsWithoutScale(model.inspection, 'inputs', inputType),
    ...portsWithoutScale(model.inspection, 'outputs', outputType),
  ];
  // Nothing is filled in, since a scale that does not suit the values ruins the model.
  const parameters = new Map(unscaled.map(({ tensorName }) => [tensorName, given.get(tensorName)]));
  const complete = [...parameters].flatMap(([name, { scale, zeroPoint } = {}]) =>
    scale && zeroPoint !== undefined ? [[name, { scale, zeroPoint }] as const] : [],
  );

  return (
    <Card
      title="Input and output types"
      hint="Changes what your code passes, without quantizing again."
    >
      <div class="fields">
        <Select
          label="Inputs"
          value={inputType}
          choices={typeChoices(inputs)}
          onChange={setInputType}
        />
        <Select
          label="Outputs"
          value={outputType}
          choices={typeChoices(outputs)}
          onChange={setOutputType}
        />
      </div>
      {parameters.size > 0 && (
        <p class="hint">
          The model computes these in float, so it has no scale for them. Give one that covers your
          values: real = scale × (stored − zero point). To have it measured instead, set “Input
          type” or “Output type” under “More options”, and quantize with samples.
        </p>
      )}
      {[...parameters].map(([name, own]) => {
        const change = (part: Partial<Parameters>) =>
          setGiven(new Map(given).set(name, { ...own, ...part }));
        return (
          <div class="fields" key={name}>
            <NumberField
              label={`Scale of ${shortNameIn(model, name)}`}
              step="any"
              min={0}
              value={own?.scale}
              onChange={(scale) => change({ scale })}
            />
            <NumberField
              label={`Zero point of ${shortNameIn(model, name)}`}
              value={own?.zeroPoint}
              onChange={(zeroPoint) => change({ zeroPoint })}
            />
          </div>
        );
      })}
      <div class="row">
        <Button
          disabled={isBusy.value || !(inputType ?? outputType) || complete.length < parameters.size}
          onClick={() =>
            retypeModel(model, {
              inputType,
              outputType,
              parameters: Object.fromEntries(complete),
            })
          }
        >
          Change types
        </Button>
      </div>
    </Card>
  );
}
