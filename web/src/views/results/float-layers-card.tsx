import type { LayerReport } from 'bitpress';
import { plural } from '../../lib/format';
import { reveal } from '../../state/selection';
import { Card } from '../../ui/card';

export function FloatLayersCard({ layers }: { layers: LayerReport[] }) {
  // An op without weights is in float by design under a recipe for weights.
  const left = layers.filter(({ cause }) => cause && cause !== 'no-weights');
  if (left.length === 0) return null;
  const groups = [...Map.groupBy(left, ({ op, reason }) => `${op} ${reason}`).values()];
  return (
    <Card title="Left in float" hint={`${plural(left.length, 'op')} of ${layers.length}, and why.`}>
      <ul class="reasons">
        {groups.map(([{ op, reason, index, subgraph }, ...others]) => (
          <li>
            <button
              type="button"
              class="link"
              onClick={() => reveal({ kind: 'op', index }, subgraph)}
            >
              {others.length > 0 ? `${others.length + 1} × ${op}` : op}
            </button>
            <span class="hint">{reason}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
