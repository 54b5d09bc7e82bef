import { useMemo, useRef } from 'preact/hooks';
import { clamp } from '../../lib/numbers';
import { useSize } from '../../lib/use-size';
import { Button } from '../../ui/button';
import { fitted, zoomed } from './camera';
import { shifted } from './geometry';
import { Overview } from './overview';
import type { Pairing } from './pairing';
import { Pane } from './pane';
import type { Look, Scene } from './scene';
import { useCamera } from './use-camera';

const ZOOM_STEP = 1.4;

interface Props {
  scene: Scene;
  /** Shown beside the scene, which it follows in every move and selection. */
  original?: { look: Look; pairing: Pairing };
  /** Both are called with -1 for no node. A press also folds or unfolds a group. */
  onSelect: (node: number) => void;
  onPress: (node: number) => void;
  onExport: () => void;
}

function following({ selected, lit }: Scene, look: Look, { toOriginal }: Pairing): Scene {
  return {
    ...look,
    selected: toOriginal[selected] ?? -1,
    lit: lit && new Set([...lit].map((node) => toOriginal[node])),
  };
}

export function GraphCanvas({ scene, original, onSelect, onPress, onExport }: Props) {
  const { layout, nodes } = scene.diagram;
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const [camera, move] = useCamera(scene, size);
  const zoom = (factor: number) => move((latest) => zoomed(latest, factor));
  const fit = () => move(() => fitted(layout, size));
  const follower = useMemo(
    () => original && following(scene, original.look, original.pairing),
    [scene, original],
  );

  function onKeyDown(event: KeyboardEvent) {
    const step = (by: number) => () => onSelect(clamp(scene.selected + by, 0, nodes.length - 1));
    const press = () => nodes[scene.selected]?.kind === 'group' && onPress(scene.selected);
    const actions: Record<string, (() => void) | undefined> = {
      ArrowDown: step(1),
      ArrowRight: step(1),
      ArrowUp: step(-1),
      ArrowLeft: step(-1),
      Home: step(-Infinity),
      End: step(Infinity),
      Enter: press,
      ' ': press,
      Escape: () => onSelect(-1),
      '+': () => zoom(ZOOM_STEP),
      '=': () => zoom(ZOOM_STEP),
      '-': () => zoom(1 / ZOOM_STEP),
      '0': fit,
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  const keys = 'Arrow keys select, Enter folds or unfolds a group, plus and minus zoom.';
  return (
    <div class="graph-panes">
      {original && follower && (
        <Pane
          scene={follower}
          camera={shifted(camera, original.pairing.offsetAt(camera))}
          size={size}
          label="The original's graph, which moves with the result's"
          onMove={move}
          onTap={(node) => onPress(original.pairing.toResult[node] ?? -1)}
        >
          <b class="graph-name">Original</b>
        </Pane>
      )}
      <Pane
        key="shown"
        frame={frame}
        scene={scene}
        camera={camera}
        size={size}
        label={`Graph of ${nodes.length} nodes. ${keys}`}
        onMove={move}
        onTap={onPress}
        onKeyDown={onKeyDown}
      >
        {original && <b class="graph-name">Result</b>}
        {layout.bottom * camera.scale > size.height && (
          <Overview
            scene={scene}
            middle={camera.y / layout.bottom}
            share={size.height / camera.scale / layout.bottom}
            onJump={({ x, y }) => move(({ scale }) => ({ x, y, scale }))}
          />
        )}
      </Pane>
      <div class="graph-zoom">
        <Button icon="plus" label="Zoom in" onClick={() => zoom(ZOOM_STEP)} />
        <Button icon="minus" label="Zoom out" onClick={() => zoom(1 / ZOOM_STEP)} />
        <Button icon="fit" label="Fit the graph" onClick={fit} />
        <Button icon="download" label="Export as SVG" onClick={onExport} />
      </div>
    </div>
  );
}
