import type { ComponentChildren, Ref } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Size } from '../../lib/use-size';
import { nodeAt, toLayout, type Camera } from './camera';
import { drawView } from './canvas';
import type { Scene } from './scene';
import { useGestures } from './use-gestures';

interface Props {
  scene: Scene;
  camera: Camera;
  size: Size;
  label: string;
  frame?: Ref<HTMLDivElement>;
  onMove: (change: (camera: Camera) => Camera) => void;
  /** Called with -1 for a tap on the background. */
  onTap: (node: number) => void;
  /** A pane without it takes no focus. */
  onKeyDown?: (event: KeyboardEvent) => void;
  children?: ComponentChildren;
}

/** One graph on a canvas, seen through a camera that its owner keeps. */
export function Pane({ scene, camera, size, onKeyDown, ...props }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const gestures = useGestures(size, props.onMove, (pixel) =>
    props.onTap(nodeAt(scene.diagram.layout, toLayout(camera, size, pixel))),
  );
  useLayoutEffect(() => {
    const context = canvas.current?.getContext('2d');
    if (context && size.width > 0) drawView(context, scene, camera, size);
  });
  return (
    <div class="graph" ref={props.frame}>
      <canvas
        ref={canvas}
        width={Math.round(size.width * devicePixelRatio)}
        height={Math.round(size.height * devicePixelRatio)}
        tabIndex={onKeyDown && 0}
        role={onKeyDown ? 'application' : 'img'}
        aria-label={props.label}
        onKeyDown={onKeyDown}
        {...gestures}
      />
      {props.children}
    </div>
  );
}
