import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Size } from '../../lib/use-size';
import { confined, opening, revealing, type Camera } from './camera';
import { nodeOfGroup, type Diagram } from './diagram';
import { offsetBetween, shifted, topOf } from './geometry';
import type { Scene } from './scene';

interface Shot {
  diagram: Diagram;
  camera: Camera;
}

/** The camera after a change of folding: a group that was pressed stays in place on the screen. */
function carried(before: Shot, { diagram, selected }: Scene): Camera | undefined {
  if (selected < 0) return undefined;
  const node = diagram.nodes[selected];
  const old = node.kind === 'group' ? nodeOfGroup(before.diagram, node.group.key) : -1;
  if (old < 0) return before.camera;
  const [from, to] = [before.diagram.layout.nodes[old], diagram.layout.nodes[selected]];
  return shifted(before.camera, offsetBetween(topOf(from), topOf(to)));
}

/** A camera that follows the selection, and a function that moves it. */
export function useCamera(scene: Scene, size: Size) {
  const { diagram, selected } = scene;
  const { layout } = diagram;
  const [moved, setMoved] = useState<Camera>();
  const camera = moved ?? opening(layout, size);
  const move = (change: (camera: Camera) => Camera) =>
    setMoved((latest) => confined(change(latest ?? opening(layout, size)), layout));

  const last = useRef<Shot>({ diagram, camera });
  useLayoutEffect(() => {
    if (last.current.diagram !== diagram) setMoved(carried(last.current, scene));
    last.current = { diagram, camera };
  });
  useLayoutEffect(() => {
    const node = layout.nodes[selected];
    if (node && size.width > 0) move((latest) => revealing(latest, size, node));
  }, [selected, size, diagram]);

  return [camera, move] as const;
}
