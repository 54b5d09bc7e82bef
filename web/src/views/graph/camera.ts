import { clamp } from '../../lib/numbers';
import type { Size } from '../../lib/use-size';
import { NODE_WIDTH, type Box, type Layout, type Point } from './geometry';

/** The point of the layout in the middle of the view, and pixels to a layout unit. */
export interface Camera extends Point {
  scale: number;
}

const MARGIN = 32;
const SMALLEST_SCALE = 0.001;
const LARGEST_SCALE = 2.5;
const READABLE_SCALE = 0.75;
const SMALLEST_OPENING_SCALE = 0.6;

export const toLayout = (camera: Camera, size: Size, pixel: Point): Point => ({
  x: camera.x + (pixel.x - size.width / 2) / camera.scale,
  y: camera.y + (pixel.y - size.height / 2) / camera.scale,
});

export const panned = (camera: Camera, dx: number, dy: number): Camera => ({
  x: camera.x + dx / camera.scale,
  y: camera.y + dy / camera.scale,
  scale: camera.scale,
});

/** Zooms while `fixed`, a point of the layout, stays where it is on the screen. */
export function zoomed(camera: Camera, factor: number, fixed: Point = camera): Camera {
  const scale = clamp(camera.scale * factor, SMALLEST_SCALE, LARGEST_SCALE);
  const shrink = camera.scale / scale;
  return {
    x: fixed.x + (camera.x - fixed.x) * shrink,
    y: fixed.y + (camera.y - fixed.y) * shrink,
    scale,
  };
}

/** Keeps the middle of the view on the graph, so that it cannot be lost. */
export const confined = (camera: Camera, { left, right, bottom }: Layout): Camera => ({
  x: clamp(camera.x, left, right),
  y: clamp(camera.y, 0, bottom),
  scale: camera.scale,
});

export function fitted({ left, right, bottom }: Layout, { width, height }: Size): Camera {
  const scale = Math.min((width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / bottom);
  return { x: (left + right) / 2, y: bottom / 2, scale: clamp(scale, SMALLEST_SCALE, 1) };
}

/** The whole graph where that is readable, or else its top, in its whole width if possible. */
export function opening(layout: Layout, size: Size): Camera {
  const whole = fitted(layout, size);
  if (whole.scale >= READABLE_SCALE) return whole;
  const across = Math.min(1, (size.width - 2 * MARGIN) / (layout.right - layout.left));
  const [x, scale] = across >= SMALLEST_OPENING_SCALE ? [whole.x, across] : [layout.nodes[0].x, 1];
  return { x, y: (size.height / 2 - MARGIN) / scale, scale };
}

/** The camera as it is if the node can be read in it, or else centred on the node. */
export function revealing(camera: Camera, size: Size, node: Box): Camera {
  const inView =
    (Math.abs(node.x - camera.x) + NODE_WIDTH / 2) * camera.scale < size.width / 2 &&
    (Math.abs(node.y - camera.y) + node.height / 2) * camera.scale < size.height / 2;
  if (inView && camera.scale >= READABLE_SCALE) return camera;
  return { x: node.x, y: node.y, scale: Math.max(camera.scale, 1) };
}

export const nodeAt = (layout: Layout, { x, y }: Point) =>
  layout.nodes.findIndex(
    (node) => Math.abs(node.x - x) <= node.width / 2 && Math.abs(node.y - y) <= node.height / 2,
  );
