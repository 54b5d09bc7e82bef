import type { Inspection, PortInfo } from 'bitpress';
import { representableRange } from '../../lib/codes';
import { formatNumber, formatShape } from '../../lib/format';
import { shortNameIn } from '../../lib/short-names';
import { Card } from '../../ui/card';
import { TypeBadge } from '../../ui/type-badge';

const SCALE_DIGITS = 8;

const plus = (value: number) => (value === 0 ? '' : value < 0 ? ` - ${-value}` : ` + ${value}`);

function formulaOf({ type, scale, zeroPoint = 0 }: PortInfo, side: string): string | undefined {
  if (!scale) return undefined;
  const step = formatNumber(scale, SCALE_DIGITS);
  if (side === 'Output') return `real = (stored${plus(-zeroPoint)}) * ${step}`;
  const [lowest, highest] = representableRange(type, 1, 0);
  return `stored = clamp(round(real / ${step})${plus(zeroPoint)}, ${lowest}, ${highest})`;
}

export function PortsCard({ inspection }: { inspection: Inspection }) {
  const { signatures } = inspection;
  const ports = (signatures.length > 1 ? signatures : [{ ...inspection, key: '' }]).flatMap(
    ({ key, inputs, outputs }) => [
      ...inputs.map((port) => ({ port, key, side: 'Input' })),
      ...outputs.map((port) => ({ port, key, side: 'Output' })),
    ],
  );
  const needsScaling = ports.some(({ port }) => port.scale);
  return (
    <Card
      title="How to call it"
      hint={
        needsScaling
          ? 'Your code must convert these integers. To avoid that, set the inputs and outputs to float32.'
          : 'No scaling is needed: it takes and gives plain values.'
      }
    >
      <ul class="ports" tabIndex={0} aria-label="Inputs and outputs">
        {ports.map(({ port, key, side }) => (
          <li>
            <div class="row">
              <small>{`${key} ${side}`}</small>
              <strong class="clip" title={port.name}>
                {shortNameIn({ inspection }, port.name)}
              </strong>
              <TypeBadge type={port.type} />
              <small>{formatShape(port.shapeSignature ?? port.shape)}</small>
            </div>
            {port.scale && <code>{formulaOf(port, side)}</code>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
