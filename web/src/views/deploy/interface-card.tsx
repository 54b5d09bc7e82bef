import type { InterfaceType, PortInfo } from 'bitpress';
import { useState } from 'preact/hooks';
import { INTERFACE_TYPES } from '../../lib/describe';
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

/** Bytes of 0 to 255 stand for 0 to 1. */
const PIXELS: Parameters = { scale: 1 / 255, zeroPoint: 0 };

function typeChoices(ports: PortInfo[]) {
  const now = [...new Set(ports.map(({ type }) => type))].join(', ');
  return [[undefined, `Keep ${now}`] as const, ...INTERFACE_TYPES.filter(([type]) => type !== now)];
}

export function InterfaceCard({ model }: { model: OpenModel }) {
  const { inputs, outputs, precision } = model.inspection;
  const [inputType, setInputType] = useState<InterfaceType>();
  const [outputType, setOutputType] = useState<InterfaceType>();
  const [given, setGiven] = useState(new Map<string, Parameters>());

  // Where the model computes in float, it has no scale of its own to offer.
  const computesInFloat = precision === 'float' || precision === 'quantized-weights';
  const needsScale = (type?: InterfaceType) => computesInFloat && type && type !== 'float32';
  const parameters = [
    ...(needsScale(inputType) ? inputs : []),
    ...(needsScale(outputType) ? outputs : []),
  ]
    .filter(({ type }) => type === 'float32')
    .map(({ name }) => [name, given.get(name) ?? PIXELS] as const);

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
      {parameters.map(([name, own]) => {
        const change = (part: Partial<Parameters>) =>
          setGiven(new Map(given).set(name, { ...own, ...part }));
        return (
          <div class="fields" key={name}>
            <NumberField
              label={`Scale of ${shortNameIn(model, name)}`}
              step="any"
              min={0}
              value={own.scale}
              onChange={(scale = 0) => change({ scale })}
            />
            <NumberField
              label={`Zero point of ${shortNameIn(model, name)}`}
              value={own.zeroPoint}
              onChange={(zeroPoint = 0) => change({ zeroPoint })}
            />
          </div>
        );
      })}
      <div class="row">
        <Button
          disabled={isBusy.value || !(inputType ?? outputType)}
          onClick={() =>
            retypeModel(model, {
              inputType,
              outputType,
              parameters: Object.fromEntries(parameters),
            })
          }
        >
          Change types
        </Button>
      </div>
    </Card>
  );
}
