import { useLayoutEffect, useRef } from 'preact/hooks';
import { drawOverview } from './canvas';
import type { Point } from './geometry';
import type { Scene } from './scene';

const ROWS = 1000;

interface Props {
  scene: Scene;
  /** Where the view is and how much it holds, as shares of the graph's height. */
  middle: number;
  share: number;
  onJump: (node: Point) => void;
}

/** A scroll bar for the pointer, painted with the graph's colours. */
export function Overview({ scene, middle, share, onJump }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = canvas.current?.getContext('2d');
    if (context) drawOverview(context, scene);
  }, [scene]);

  function jump(event: PointerEvent) {
    if (event.buttons !== 1 || !canvas.current) return;
    canvas.current.setPointerCapture(event.pointerId);
    const { nodes, bottom } = scene.diagram.layout;
    const y = (event.offsetY / canvas.current.clientHeight) * bottom;
    onJump(nodes.reduce((a, b) => (Math.abs(b.y - y) < Math.abs(a.y - y) ? b : a)));
  }

  return (
    <div class="graph-overview" aria-hidden="true">
      <canvas ref={canvas} width={1} height={ROWS} onPointerDown={jump} onPointerMove={jump} />
      <i style={{ top: `${middle * 100}%`, height: `${share * 100}%` }} />
    </div>
  );
}
