import { canvasFont, translucent } from '../../lib/colors';
import type { Size } from '../../lib/use-size';
import { toLayout, type Camera } from './camera';
import type { Diagram } from './diagram';
import { NODE_HEIGHT, NODE_WIDTH, type Point } from './layout';

const TEXT_SCALE = 0.4;
const LINK_SCALE = 0.05;
const TEXT_INSET = 14;
const LONGEST_LABEL = 40;

export interface Scene {
  diagram: Diagram;
  /** Resolves a colour token. */
  color: (token: string) => string;
  /** A colour token for each node. */
  fills: string[];
  selected: number;
  /** While searching, the nodes that match. */
  matches?: Set<number>;
}

type Context = CanvasRenderingContext2D;

function traceLink(context: Context, { layout, links }: Diagram, link: number) {
  const [from, to] = [layout.nodes[links[link].from], layout.nodes[links[link].to]];
  const end = { x: to.x, y: to.y - NODE_HEIGHT / 2 };
  let last = { x: from.x, y: from.y + NODE_HEIGHT / 2 };
  context.moveTo(last.x, last.y);
  for (const next of [...layout.bends[link], end]) {
    const middle = (last.y + next.y) / 2;
    context.bezierCurveTo(last.x, middle, next.x, middle, next.x, next.y);
    last = next;
  }
  context.moveTo(end.x - 3.5, end.y - 5);
  context.lineTo(end.x, end.y - 1);
  context.lineTo(end.x + 3.5, end.y - 5);
}

function drawLinks(context: Context, scene: Scene, scale: number, top: number, bottom: number) {
  const { diagram, selected, color } = scene;
  const { nodes } = diagram.layout;
  const plain: number[] = [];
  const chosen: number[] = [];
  diagram.links.forEach(({ from, to }, link) => {
    if (nodes[from].y > bottom || nodes[to].y < top) return;
    (from === selected || to === selected ? chosen : plain).push(link);
  });
  for (const links of [plain, chosen]) {
    context.beginPath();
    for (const link of links) traceLink(context, diagram, link);
    context.strokeStyle = color(links === chosen ? 'accent' : 'line-strong');
    context.lineWidth = Math.max(1.4, 0.7 / scale);
    context.stroke();
  }
  if (scale < TEXT_SCALE) return;

  context.font = canvasFont(10);
  context.fillStyle = color('muted');
  const labels = new Map([...plain, ...chosen].map((link) => [diagram.links[link].from, link]));
  for (const [from, link] of labels) {
    const { x, y } = nodes[from];
    context.fillText(diagram.links[link].label, x + 10, y + NODE_HEIGHT / 2 + 12);
  }
}

/** Cuts the start, since names differ most at their ends. */
function shortened(context: Context, text: string): string {
  const fits = (part: string) => context.measureText(part).width <= NODE_WIDTH - 2 * TEXT_INSET;
  let tail = text.slice(-LONGEST_LABEL);
  if (tail === text && fits(text)) return text;
  while (!fits(`…${tail}`)) tail = tail.slice(2);
  return `…${tail}`;
}

function drawNode(context: Context, scene: Scene, node: number, { x, y }: Point) {
  const { color } = scene;
  const { kind, title, subtitle } = scene.diagram.nodes[node];
  const fill = color(scene.fills[node]);
  const [left, top] = [x - NODE_WIDTH / 2, y - NODE_HEIGHT / 2];
  context.beginPath();
  context.roundRect(left, top, NODE_WIDTH, NODE_HEIGHT, kind === 'op' ? 8 : NODE_HEIGHT / 2);
  context.fillStyle = color('surface');
  context.fill();
  context.fillStyle = translucent(fill, kind === 'op' ? 0.16 : 0);
  context.fill();
  context.strokeStyle = node === scene.selected ? color('accent') : fill;
  context.lineWidth = node === scene.selected ? 3 : 1.2;
  context.stroke();

  context.textAlign = 'center';
  context.font = canvasFont(12, 600);
  context.fillStyle = color('text');
  context.fillText(shortened(context, title), x, y - 3);
  context.font = canvasFont(11);
  context.fillStyle = color('muted');
  context.fillText(shortened(context, subtitle), x, y + 12);
}

/** Draws what is in view, with less detail the further away it is. */
export function drawScene(context: Context, scene: Scene, camera: Camera, size: Size): void {
  const { scale } = camera;
  const start = toLayout(camera, size, { x: 0, y: 0 });
  const end = toLayout(camera, size, { x: size.width, y: size.height });
  const [top, bottom] = [start.y - NODE_HEIGHT, end.y + NODE_HEIGHT];
  context.reset();
  context.scale(scale * devicePixelRatio, scale * devicePixelRatio);
  context.translate(-start.x, -start.y);

  if (scale >= LINK_SCALE) drawLinks(context, scene, scale, top, bottom);
  const [width, height] = [Math.max(NODE_WIDTH, 4 / scale), Math.max(NODE_HEIGHT, 1 / scale)];
  scene.diagram.layout.nodes.forEach((point, node) => {
    const { x, y } = point;
    if (y < top || y > bottom || x < start.x - NODE_WIDTH || x > end.x + NODE_WIDTH) return;
    context.globalAlpha = scene.matches?.has(node) === false ? 0.3 : 1;
    if (scale >= TEXT_SCALE) return drawNode(context, scene, node, point);
    context.fillStyle = scene.color(node === scene.selected ? 'accent' : scene.fills[node]);
    context.fillRect(x - width / 2, y - height / 2, width, height);
  });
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
      if ((scene.fills[node] === 'poor') !== trouble || scene.matches?.has(node) === false) return;
      context.fillStyle = scene.color(scene.fills[node]);
      context.fillRect(0, (y / bottom) * height - thickness / 2, width, thickness);
    });
  }
}
