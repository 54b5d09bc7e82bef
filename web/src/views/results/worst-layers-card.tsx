import type { LayerReport, TensorComparison } from 'bitpress';
import { EXACT_DB } from '../../lib/quality';
import { isBusy } from '../../state/jobs';
import type { Result } from '../../state/models';
import { widen, widenedRequest } from '../../state/widen';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Snr } from '../../ui/snr';
import { layerOf, revealLayer } from './layers';

const SHOWN = 5;

const formOf = ({ precision, weights }: LayerReport) =>
  weights && weights.type !== precision ? `${precision}, ${weights.type} weights` : precision;

export function WorstLayersCard({
  model,
  tensors,
}: {
  model: Result;
  tensors: TensorComparison[];
}) {
  const widened = widenedRequest(model);
  const worst = tensors
    .filter(({ op, ownSnrDb }) => op !== undefined && ownSnrDb < EXACT_DB)
    .sort((a, b) => a.ownSnrDb - b.ownSnrDb)
    .slice(0, SHOWN)
    .map((tensor) => ({ tensor, layer: layerOf(model, tensor) }));
  if (worst.length === 0) return null;
  return (
    <Card
      title="Worst layers"
      hint="By their own error, which the outputs may not feel. Select one to give it another type in the next run."
      actions={
        widened && (
          <Button disabled={isBusy.value} onClick={() => widen(model, widened)}>
            Widen until it passes
          </Button>
        )
      }
    >
      <ol class="worst-layers">
        {worst.map(({ tensor, layer }) => (
          <li>
            <div>
              <button
                type="button"
                class="link clip"
                title={tensor.name}
                onClick={() => revealLayer(model, tensor)}
              >
                {tensor.shortName}
              </button>
              <small class="clip">
                {[tensor.opName, layer && formOf(layer)].filter(Boolean).join(' · ')}
              </small>
            </div>
            <Snr db={tensor.ownSnrDb} />
          </li>
        ))}
      </ol>
    </Card>
  );
}
