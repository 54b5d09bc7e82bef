import type { Validation } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { resolveColor } from '../../lib/colors';
import { select, selection } from '../../state/selection';
import { theme } from '../../lib/settings';
import { Badge } from '../../ui/badge';
import { legendOf, swatchesByError, swatchesByPrecision } from './coloring';
import { nodeOf, type Diagram } from './diagram';
import { GraphCanvas } from './graph-canvas';

interface Props {
  diagram: Diagram;
  matches: Set<number> | undefined;
  /** With it the nodes are coloured by error, and without by precision. */
  validation: Validation | undefined;
}

function palette() {
  const colors: Record<string, string> = {};
  return (token: string) => (colors[token] ??= resolveColor(token));
}

export function DiagramView({ diagram, matches, validation }: Props) {
  const swatches = useMemo(
    () => (validation ? swatchesByError(diagram, validation) : swatchesByPrecision(diagram)),
    [diagram, validation],
  );
  const color = useMemo(palette, [theme.value]);
  const selected = nodeOf(diagram, selection.value);
  const scene = useMemo(
    () => ({ diagram, color, selected, matches, fills: swatches.map((swatch) => swatch.color) }),
    [diagram, color, selected, matches, swatches],
  );
  return (
    <>
      <GraphCanvas key={diagram} scene={scene} onSelect={(node) => select(diagram.nodes[node])} />
      <ul class="graph-legend" aria-label="Legend">
        {validation && <li class="hint">Each layer's own SNR</li>}
        {legendOf(swatches).map((swatch) => (
          <li>
            <Badge color={swatch.color}>{swatch.label}</Badge>
          </li>
        ))}
      </ul>
    </>
  );
}
