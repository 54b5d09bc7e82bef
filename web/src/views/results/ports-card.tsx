import type { PortInfo } from 'bitpress';
import { codeRange, plus } from '../../lib/calling/call';
import { formatNumber, formatShape } from '../../lib/format';
import { signaturesOf } from '../../lib/ports';
import { shortNameIn } from '../../lib/short-names';
import { useAsync } from '../../lib/use-async';
import type { Result } from '../../state/models';
import { preparedInputs } from '../../state/preparation';
import { Card } from '../../ui/card';
import { TypeBadge } from '../../ui/type-badge';

const SCALE_DIGITS = 8;

function formulaOf(port: PortInfo, side: string): string | undefined {
  const { scale, zeroPoint = 0 } = port;
  if (!scale) return undefined;
  const step = formatNumber(scale, SCALE_DIGITS);
  if (side === 'Output') return `real = (stored${plus(-zeroPoint)}) * ${step}`;
  const [lowest, highest] = codeRange(port);
  return `stored = clamp(round(real / ${step})${plus(zeroPoint)}, ${lowest}, ${highest})`;
}

export function PortsCard({ model }: { model: Result }) {
  const { inspection, samples } = model;
  const signatures = signaturesOf(inspection);
  const { value: prepared } = useAsync(
    () => Promise.all(signatures.map((signature) => preparedInputs(model, signature))),
    [inspection, samples],
  );
  const ports = signatures.flatMap(({ key: own, inputs, outputs }, at) => {
    const key = signatures.length > 1 ? own : '';
    return [
      ...inputs.map((port, index) => ({
        port,
        key,
        side: 'Input',
        preparation: prepared?.[at][index].preparation,
      })),
      ...outputs.map((port) => ({ port, key, side: 'Output', preparation: undefined })),
    ];
  });
  return (
    <Card
      title="How to call it"
      hint={
        ports.some(({ port }) => port.scale)
          ? 'Prepare each input, and then convert it to integers. Deploy has the code.'
          : 'Prepare each input as it says here. Deploy has the code.'
      }
    >
      <ul class="ports" tabIndex={0} aria-label="Inputs and outputs">
        {ports.map(({ port, key, side, preparation }) => (
          <li>
            <div class="row">
              <small>{`${key} ${side}`}</small>
              <strong class="clip" title={port.name}>
                {shortNameIn({ inspection }, port.name)}
              </strong>
              <TypeBadge type={port.type} />
              <small>{formatShape(port.shapeSignature ?? port.shape)}</small>
            </div>
            {preparation && <p>{preparation}</p>}
            {port.scale && <code>{formulaOf(port, side)}</code>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
