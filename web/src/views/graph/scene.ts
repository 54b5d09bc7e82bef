import type { Validation } from 'bitpress';
import { canvasFont, resolveColor } from '../../lib/colors';
import type { Swatch } from '../../lib/operators';
import { captionOf } from './captions';
import { swatchesByError, swatchesByPrecision } from './coloring';
import type { Diagram } from './diagram';

const TEXT_INSET = 12;
const LONGEST_LINE = 80;

export interface Font {
  pixels: number;
  weight: number;
}

export const TITLE_FONT: Font = { pixels: 12, weight: 600 };
export const DETAIL_FONT: Font = { pixels: 11, weight: 400 };

/** How a diagram looks while nothing in it is selected. */
export interface Look {
  diagram: Diagram;
  /** Resolves a colour token. */
  color: (token: string) => string;
  /** One for each node. */
  swatches: Swatch[];
  /** A node's lines of text, in full and cut to its width. */
  caption: (node: number) => string[];
  lines: (node: number) => string[];
}

export interface Scene extends Look {
  selected: number;
  /** While searching or tracing, the nodes that are not dimmed. */
  lit?: Set<number>;
}

let ruler: CanvasRenderingContext2D | null | undefined;

/** Cuts the start, since names differ most at their ends. */
function shortened(text: string, { pixels, weight }: Font, width: number): string {
  const context = (ruler ??= document.createElement('canvas').getContext('2d'));
  if (!context) return text;
  context.font = canvasFont(pixels, weight);
  const fits = (part: string) => context.measureText(part).width <= width - 2 * TEXT_INSET;
  let tail = text.slice(-LONGEST_LINE);
  if (tail === text && fits(text)) return text;
  while (!fits(`…${tail}`)) tail = tail.slice(2);
  return `…${tail}`;
}

/** Colours are those of the current theme. Text is only worked out for nodes that get drawn. */
export function lookOf(diagram: Diagram, validation?: Validation, colorsByError = false): Look {
  const colors: Record<string, string> = {};
  const cut: string[][] = [];
  const caption = (node: number) => captionOf(diagram.subgraph, diagram.nodes[node], validation);
  return {
    diagram,
    color: (token) => (colors[token] ??= resolveColor(token)),
    swatches:
      validation && colorsByError
        ? swatchesByError(diagram, validation)
        : swatchesByPrecision(diagram),
    caption,
    lines: (node) =>
      (cut[node] ??= caption(node).map((text, line) =>
        shortened(text, line === 0 ? TITLE_FONT : DETAIL_FONT, diagram.layout.nodes[node].width),
      )),
  };
}
