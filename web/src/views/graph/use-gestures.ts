import { useRef } from 'preact/hooks';
import type { Size } from '../../lib/use-size';
import { panned, toLayout, zoomed, type Camera } from './camera';
import type { Point } from './geometry';

const TAP_PIXELS = 5;
const WHEEL_ZOOM_RATE = 0.005;

const pixelOf = ({ offsetX: x, offsetY: y }: MouseEvent): Point => ({ x, y });
const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);

/** Event handlers: a drag or the wheel pans, a pinch or Ctrl with the wheel zooms. */
export function useGestures(
  size: Size,
  move: (change: (camera: Camera) => Camera) => void,
  onTap: (pixel: Point) => void,
) {
  const { current: touch } = useRef({ pointers: new Map<number, Point>(), travelled: 0 });
  const zoomAt = (pixel: Point, factor: number) =>
    move((camera) => zoomed(camera, factor, toLayout(camera, size, pixel)));

  return {
    onPointerDown(event: PointerEvent) {
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      touch.pointers.set(event.pointerId, pixelOf(event));
      touch.travelled = touch.pointers.size > 1 ? Infinity : 0;
    },
    onPointerMove(event: PointerEvent) {
      const before = touch.pointers.get(event.pointerId);
      if (!before) return;
      const now = pixelOf(event);
      touch.pointers.set(event.pointerId, now);
      touch.travelled += distance(before, now);
      const other = [...touch.pointers.values()].find((pixel) => pixel !== now);
      if (other) zoomAt(other, (distance(now, other) + 1) / (distance(before, other) + 1));
      else move((camera) => panned(camera, before.x - now.x, before.y - now.y));
    },
    onPointerUp(event: PointerEvent) {
      const wasDown = touch.pointers.delete(event.pointerId);
      if (wasDown && touch.travelled < TAP_PIXELS) onTap(pixelOf(event));
    },
    onPointerCancel: (event: PointerEvent) => touch.pointers.delete(event.pointerId),
    onWheel(event: WheelEvent) {
      event.preventDefault();
      const { deltaX, deltaY, ctrlKey, metaKey } = event;
      if (ctrlKey || metaKey) zoomAt(pixelOf(event), Math.exp(-deltaY * WHEEL_ZOOM_RATE));
      else move((camera) => panned(camera, deltaX, deltaY));
    },
  };
}
