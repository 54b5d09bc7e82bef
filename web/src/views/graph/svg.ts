// Draws a scene as an SVG file. It is built as a DOM, so that names can only ever be text.
import { drawScene, type Painter, type Pen, type Stroke } from './draw';
import type { Scene } from './scene';

const MARGIN = 24;

/** XML has no way to write control characters or half of a surrogate pair. */
const UNWRITABLE = /[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;

const rounded = (value: number) => Number(value.toFixed(2));

type Attributes = Record<string, string | number>;

function elementOf(tag: string, attributes: Attributes, text = ''): SVGElement {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, typeof value === 'number' ? String(rounded(value)) : value);
  element.textContent = text.replace(UNWRITABLE, '\uFFFD');
  return element;
}

function pathData(trace: (pen: Pen) => void): string {
  const commands: string[] = [];
  const command =
    (letter: string) =>
    (...numbers: number[]) =>
      void commands.push(letter + numbers.map(rounded).join(' '));
  trace({ moveTo: command('M'), lineTo: command('L'), bezierCurveTo: command('C') });
  return commands.join('');
}

const outline = (stroke?: Stroke): Attributes =>
  stroke ? { stroke: stroke.color, 'stroke-width': stroke.width } : {};

function painterOn(root: SVGElement, scene: Scene): Painter {
  let group = root;
  return {
    begin(opacity, node) {
      group = root.appendChild(elementOf('g', opacity < 1 ? { opacity } : {}));
      // The lines on a node may be cut, so its tooltip has them in full.
      if (node !== undefined) group.append(elementOf('title', {}, scene.caption(node).join(', ')));
    },
    box({ x, y, width, height }, rx, fill, stroke) {
      const corner = { x: x - width / 2, y: y - height / 2 };
      group.append(elementOf('rect', { ...corner, width, height, rx, fill, ...outline(stroke) }));
    },
    path(trace, stroke) {
      group.append(elementOf('path', { d: pathData(trace), fill: 'none', ...outline(stroke) }));
    },
    text(text, { x, y }, { pixels, weight }, fill, align) {
      const font = { 'font-size': pixels, 'font-weight': weight };
      const anchor = align === 'center' ? 'middle' : 'start';
      group.append(elementOf('text', { x, y, ...font, 'text-anchor': anchor, fill }, text));
    },
  };
}

/** The whole graph, folded, coloured and dimmed as it is on the screen. */
export function svgOf(scene: Scene): string {
  const { left, right, bottom } = scene.diagram.layout;
  const [width, height] = [right - left + 2 * MARGIN, bottom + 2 * MARGIN];
  const root = elementOf('svg', {
    width,
    height,
    viewBox: [left - MARGIN, -MARGIN, width, height].map(rounded).join(' '),
    'font-family': 'Inter, Helvetica, Arial, sans-serif',
  });
  const painter = painterOn(root, scene);
  const whole = { x: (left + right) / 2, y: bottom / 2, width, height };
  painter.box(whole, 0, scene.color('page'));
  drawScene(painter, { ...scene, selected: -1 }, 1, whole);
  return new XMLSerializer().serializeToString(root);
}
