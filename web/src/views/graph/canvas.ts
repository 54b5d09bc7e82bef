// Draws a scene on the screen.
import { canvasFont } from '../../lib/colors';
import type { Size } from '../../lib/use-size';
import type { Camera } from './camera';
import { drawScene, type Painter, type Stroke } from './draw';
import { NODE_HEIGHT } from './geometry';
import type { Font, Scene } from './scene';

type Context = CanvasRenderingContext2D;

function painterOn(context: Context): Painter {
  // Setting a context's state is slow, and thousands of nodes in a row may want the same.
  let currentFont: Font | undefined;
  let currentFill: string | undefined;
  let currentOpacity = 1;
  function fillWith(color: string) {
    if (color !== currentFill) context.fillStyle = currentFill = color;
  }
  function outline({ color, width }: Stroke) {
    context.strokeStyle = color;
    context.lineWidth = width;
    context.stroke();
  }
  return {
    begin(opacity) {
      if (opacity !== currentOpacity) context.globalAlpha = currentOpacity = opacity;
    },
    box({ x, y, width, height }, radius, fill, stroke) {
      fillWith(fill);
      if (!stroke) return context.fillRect(x - width / 2, y - height / 2, width, height);
      context.beginPath();
      context.roundRect(x - width / 2, y - height / 2, width, height, radius);
      context.fill();
      outline(stroke);
    },
    path(trace, stroke) {
      context.beginPath();
      trace(context);
      outline(stroke);
    },
    text(text, { x, y }, font, color, align) {
      if (font !== currentFont) context.font = canvasFont(font.pixels, font.weight);
      currentFont = font;
      fillWith(color);
      context.textAlign = align;
      context.fillText(text, x, y);
    },
  };
}

export function drawView(context: Context, scene: Scene, camera: Camera, size: Size): void {
  const { x, y, scale } = camera;
  const [width, height] = [size.width / scale, size.height / scale];
  context.reset();
  context.scale(scale * devicePixelRatio, scale * devicePixelRatio);
  context.translate(width / 2 - x, height / 2 - y);
  drawScene(painterOn(context), scene, scale, { x, y, width, height });
}

/** The whole graph's colours as a strip, top to bottom, so that trouble shows from afar. */
export function drawOverview(context: Context, scene: Scene): void {
  const { width, height } = context.canvas;
  const { nodes, bottom } = scene.diagram.layout;
  const thickness = Math.max(2, (NODE_HEIGHT / bottom) * height);
  context.reset();
  // Trouble goes on top of its neighbours.
  for (const trouble of [false, true]) {
    nodes.forEach(({ y }, node) => {
      const token = scene.swatches[node].color;
      if ((token === 'poor') !== trouble || scene.lit?.has(node) === false) return;
      context.fillStyle = scene.color(token);
      context.fillRect(0, (y / bottom) * height - thickness / 2, width, thickness);
    });
  }
}
