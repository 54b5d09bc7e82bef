import type { LayerReport, TensorComparison } from 'bitpress';
import { EXACT_DB, LAYER_BOUNDS } from '../../lib/quality';
import { isBusy } from '../../state/jobs';
import type { Result } from '../../state/models';
import { keepWider } from '../../state/runs';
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
  const { run } = model;
  const worst = tensors
    .filter(({ op, ownSnrDb }) => op !== undefined && ownSnrDb < EXACT_DB)
    .sort((a, b) => a.ownSnrDb - b.ownSnrDb)
    .slice(0, SHOWN)
    .map((tensor) => ({ tensor, layer: layerOf(model, tensor) }));
  if (worst.length === 0) return null;
  return (
    <Card
      title="Worst layers"
      hint="Keeping one wider quantizes again, with more bits for that layer."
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
                {tensor.name}
              </button>
              <small class="clip">
                {[tensor.opName, layer && formOf(layer)].filter(Boolean).join(' · ')}
              </small>
            </div>
            <Snr db={tensor.ownSnrDb} bounds={LAYER_BOUNDS} />
            {run && layer && layer.precision !== 'float32' && (
              <Button
                size="small"
                label={`Keep wider: ${tensor.name}`}
                disabled={isBusy.value}
                onClick={() => keepWider(model, run, layer)}
              >
                Keep wider
              </Button>
            )}
          </li>
        ))}
      </ol>
    </Card>
  );
}
