// Draws a scene with any painter, so that the screen and an exported picture look the same.
import { channelsOf } from '../../lib/colors';
import { formatShape } from '../../lib/format';
import type { Diagram } from './diagram';
import { bottomOf, shifted, topOf, type Box, type Point } from './geometry';
import { DETAIL_FONT, TITLE_FONT, type Font, type Scene } from './scene';

const TEXT_SCALE = 0.4;
const LINK_SCALE = 0.05;
const DIMMED = 0.3;
const RADIUS = 8;
const LINE_HEIGHT = 14.5;
const SHAPE_FONT: Font = { pixels: 10, weight: 400 };

export type Pen = Pick<CanvasPath, 'moveTo' | 'lineTo' | 'bezierCurveTo'>;

export interface Stroke {
  color: string;
  width: number;
}

/** Colours are resolved ones, and lengths are in the layout's units. */
export interface Painter {
  /** Starts what belongs together: one node, or links of one look. */
  begin(opacity: number, node?: number): void;
  box(box: Box, radius: number, fill: string, stroke?: Stroke): void;
  path(trace: (pen: Pen) => void, stroke: Stroke): void;
  text(text: string, at: Point, font: Font, color: string, align: 'start' | 'center'): void;
}

/** An opaque mix of the surface with a share of another colour. */
function tinted({ color }: Scene, token: string, share: number): string {
  const tint = channelsOf(color(token));
  const mix = (channel: number, at: number) => Math.round(channel + (tint[at] - channel) * share);
  return `rgb(${channelsOf(color('surface')).map(mix).join(',')})`;
}

function traceLink(pen: Pen, { layout, links }: Diagram, link: number) {
  const end = topOf(layout.nodes[links[link].to]);
  let last = bottomOf(layout.nodes[links[link].from]);
  pen.moveTo(last.x, last.y);
  for (const next of [...layout.bends[link], end]) {
    const middle = (last.y + next.y) / 2;
    pen.bezierCurveTo(last.x, middle, next.x, middle, next.x, next.y);
    last = next;
  }
  pen.moveTo(end.x - 3.5, end.y - 5);
  pen.lineTo(end.x, end.y - 1);
  pen.lineTo(end.x + 3.5, end.y - 5);
}

function drawLinks(painter: Painter, scene: Scene, scale: number, view: Box) {
  const { diagram, selected, lit, color } = scene;
  const { nodes } = diagram.layout;
  const [top, bottom] = [topOf(view).y, bottomOf(view).y];
  const [dimmed, plain, chosen]: number[][] = [[], [], []];
  diagram.links.forEach(({ from, to }, link) => {
    if (nodes[from].y > bottom || nodes[to].y < top) return;
    if (lit && !(lit.has(from) && lit.has(to))) dimmed.push(link);
    else (lit || from === selected || to === selected ? chosen : plain).push(link);
  });
  const width = Math.max(1.4, 0.7 / scale);
  const labelled = new Set<number>();
  for (const links of [dimmed, plain, chosen]) {
    if (links.length === 0) continue;
    painter.begin(links === dimmed ? DIMMED : 1);
    const stroke = { color: color(links === chosen ? 'accent' : 'line-strong'), width };
    painter.path((pen) => links.forEach((link) => traceLink(pen, diagram, link)), stroke);
  }
  if (scale < TEXT_SCALE) return;

  painter.begin(1);
  for (const link of [...chosen, ...plain]) {
    const { from, tensor } = diagram.links[link];
    if (labelled.has(from) || bottomOf(nodes[from]).y < top - LINE_HEIGHT) continue;
    labelled.add(from);
    const { shape, shapeSignature = shape } = diagram.subgraph.tensors[tensor];
    const at = shifted(bottomOf(nodes[from]), { x: 10, y: 16 });
    painter.text(formatShape(shapeSignature), at, SHAPE_FONT, color('muted'), 'start');
  }
}

/** A plus where a group can be unfolded, and a minus where it can be folded. */
function drawFoldSign(painter: Painter, { color }: Scene, box: Box, isUnfolded: boolean) {
  const { x, y } = shifted(topOf(box), { x: 12 - box.width / 2, y: 14 });
  const trace = (pen: Pen) => {
    pen.moveTo(x - 4, y);
    pen.lineTo(x + 4, y);
    if (isUnfolded) return;
    pen.moveTo(x, y - 4);
    pen.lineTo(x, y + 4);
  };
  painter.path(trace, { color: color('muted'), width: 1.4 });
}

function drawNode(painter: Painter, scene: Scene, index: number, box: Box) {
  const { color, selected } = scene;
  const node = scene.diagram.nodes[index];
  const token = scene.swatches[index].color;
  const isHeader = node.kind === 'group' && node.isUnfolded;
  const plain = { color: color(token), width: 1.2 };
  const stroke = index === selected ? { color: color('accent'), width: 3 } : plain;
  const fill = tinted(scene, token, node.kind === 'tensor' ? 0 : isHeader ? 0.07 : 0.16);
  // A folded group looks like a stack of cards.
  if (node.kind === 'group' && !isHeader)
    painter.box(shifted(box, { x: 4, y: 4 }), RADIUS, fill, plain);
  painter.box(box, node.kind === 'tensor' ? box.height / 2 : RADIUS, fill, stroke);
  if (node.kind === 'group') drawFoldSign(painter, scene, box, isHeader);

  const lines = scene.lines(index).slice(0, isHeader ? 1 : undefined);
  lines.forEach((text, line) => {
    const at = { x: box.x, y: box.y + 4 + (line - (lines.length - 1) / 2) * LINE_HEIGHT };
    if (line === 0) painter.text(text, at, TITLE_FONT, color('text'), 'center');
    else painter.text(text, at, DETAIL_FONT, color('muted'), 'center');
  });
}

/** Draws what is in view, with less detail the further away it is. */
export function drawScene(painter: Painter, scene: Scene, scale: number, view: Box): void {
  const { color, diagram } = scene;
  const isInView = ({ x, y, width, height }: Box) =>
    2 * Math.abs(y - view.y) < height + view.height &&
    2 * Math.abs(x - view.x) < width + view.width;

  if (scale >= LINK_SCALE) {
    painter.begin(1);
    const outline = { color: color('line-strong'), width: Math.max(1, 0.5 / scale) };
    for (const frame of diagram.layout.frames.filter(isInView))
      painter.box(frame, RADIUS, color('surface'), outline);
    drawLinks(painter, scene, scale, view);
  }
  diagram.layout.nodes.forEach((box, node) => {
    if (!isInView(box)) return;
    painter.begin(scene.lit?.has(node) === false ? DIMMED : 1, node);
    if (scale >= TEXT_SCALE) return drawNode(painter, scene, node, box);
    const [width, height] = [Math.max(box.width, 4 / scale), Math.max(box.height, 1 / scale)];
    const token = node === scene.selected ? 'accent' : scene.swatches[node].color;
    painter.box({ x: box.x, y: box.y, width, height }, 0, color(token));
  });
}
