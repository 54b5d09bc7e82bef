import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { clamp } from '../../lib/numbers';
import { useSize } from '../../lib/use-size';
import { Button } from '../../ui/button';
import { confined, fitted, nodeAt, opening, revealing, toLayout, zoomed } from './camera';
import type { Camera } from './camera';
import { drawScene, type Scene } from './draw';
import { Overview } from './overview';
import { useGestures } from './use-gestures';

const ZOOM_STEP = 1.4;

interface Props {
  scene: Scene;
  /** Called with -1 for a tap on the background. */
  onSelect: (node: number) => void;
}

export function GraphCanvas({ scene, onSelect }: Props) {
  const { layout, nodes } = scene.diagram;
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(frame);
  const [moved, setMoved] = useState<Camera>();
  const camera = moved ?? opening(layout, size);
  const move = (change: (camera: Camera) => Camera) =>
    setMoved((latest) => confined(change(latest ?? camera), layout));
  const zoom = (factor: number) => move((latest) => zoomed(latest, factor));
  const fit = () => setMoved(fitted(layout, size));
  const gestures = useGestures(size, move, (pixel) =>
    onSelect(nodeAt(layout, toLayout(camera, size, pixel))),
  );

  useLayoutEffect(() => {
    const node = layout.nodes[scene.selected];
    if (node && size.width > 0) move((latest) => revealing(latest, size, node));
  }, [scene.selected, size]);

  useLayoutEffect(() => {
    const context = canvas.current?.getContext('2d');
    if (context && size.width > 0) drawScene(context, scene, camera, size);
  });

  function onKeyDown(event: KeyboardEvent) {
    const step = (by: number) => () => onSelect(clamp(scene.selected + by, 0, nodes.length - 1));
    const actions: Record<string, (() => void) | undefined> = {
      ArrowDown: step(1),
      ArrowRight: step(1),
      ArrowUp: step(-1),
      ArrowLeft: step(-1),
      Home: step(-Infinity),
      End: step(Infinity),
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

  return (
    <div class="graph" ref={frame}>
      <canvas
        ref={canvas}
        width={Math.round(size.width * devicePixelRatio)}
        height={Math.round(size.height * devicePixelRatio)}
        tabIndex={0}
        role="application"
        aria-label={`Graph of ${nodes.length} nodes. Arrow keys select, plus and minus zoom.`}
        onKeyDown={onKeyDown}
        {...gestures}
      />
      {layout.bottom * camera.scale > size.height && (
        <Overview
          scene={scene}
          middle={camera.y / layout.bottom}
          share={size.height / camera.scale / layout.bottom}
          onJump={(node) => move(({ scale }) => ({ ...node, scale }))}
        />
      )}
      <div class="graph-zoom">
        <Button icon="plus" label="Zoom in" onClick={() => zoom(ZOOM_STEP)} />
        <Button icon="minus" label="Zoom out" onClick={() => zoom(1 / ZOOM_STEP)} />
        <Button icon="fit" label="Fit the graph" onClick={fit} />
      </div>
    </div>
  );
}
