import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { download } from '../../lib/download';
import { withoutExtension } from '../../lib/file-names';
import { theme } from '../../lib/settings';
import type { OpenModel } from '../../state/models';
import { select, selection } from '../../state/selection';
import { Badge } from '../../ui/badge';
import { legendOf } from './coloring';
import { nodeOf, nodeOfGroup, nodesIn, type Diagram, type Highlight } from './diagram';
import { GraphCanvas } from './graph-canvas';
import type { Group } from './groups';
import { pairingOf } from './pairing';
import { lookOf, type Scene } from './scene';
import { svgOf } from './svg';

interface Props {
  model: OpenModel;
  diagram: Diagram;
  /** To show beside it. */
  original: Diagram | undefined;
  highlight: Highlight | undefined;
  colorsByError: boolean;
  onToggle: (group: Group) => void;
}

/** A group has no details pane, so this is what a screen reader has of it. */
function describeGroup({ diagram, selected, caption }: Scene): string {
  const node = diagram.nodes[selected];
  if (node?.kind !== 'group') return '';
  return `${caption(selected).join(' · ')}. Enter ${node.isUnfolded ? 'folds' : 'unfolds'} it.`;
}

export function DiagramView({ model, diagram, highlight, colorsByError, ...props }: Props) {
  const { validation } = model;
  const look = useMemo(
    () => lookOf(diagram, validation, colorsByError),
    [diagram, validation, colorsByError, theme.value],
  );
  const original = useMemo(
    () =>
      props.original && {
        look: lookOf(props.original),
        pairing: pairingOf(props.original, diagram, validation),
      },
    [props.original, diagram, validation, theme.value],
  );

  const item = selection.value;
  const [groupKey, setGroupKey] = useState<string>();
  useLayoutEffect(() => item && setGroupKey(undefined), [item]);
  const selected = item ? nodeOf(diagram, item) : nodeOfGroup(diagram, groupKey);
  const lit = useMemo(() => highlight && nodesIn(diagram, highlight), [diagram, highlight]);
  const scene = useMemo(() => ({ ...look, selected, lit }), [look, selected, lit]);

  function selectNode(index: number) {
    const node = diagram.nodes[index];
    setGroupKey(node?.kind === 'group' ? node.group.key : undefined);
    select(node && node.kind !== 'group' ? { kind: node.kind, index: node.index } : undefined);
  }
  function press(index: number) {
    const node = diagram.nodes[index];
    selectNode(index);
    if (node?.kind === 'group') props.onToggle(node.group);
  }

  const legend = useMemo(
    () => legendOf([...((!colorsByError && original?.look.swatches) || []), ...look.swatches]),
    [look, original],
  );
  return (
    <>
      <GraphCanvas
        scene={scene}
        original={original}
        onSelect={selectNode}
        onPress={press}
        onExport={() => download(`${withoutExtension(model.fileName)}.svg`, svgOf(scene))}
      />
      <ul class="graph-legend" aria-label="Legend">
        {colorsByError && <li class="hint">Each layer's own SNR</li>}
        {legend.map((swatch) => (
          <li>
            <Badge color={swatch.color}>{swatch.label}</Badge>
          </li>
        ))}
      </ul>
      <p class="graph-status" aria-live="polite">
        {describeGroup(scene)}
      </p>
    </>
  );
}
