// Lays out each unfolded group by itself, and then as one large node among its neighbours.
import { layOutFlat } from './flat-layout';
import { HEADER_HEIGHT, NODE_WIDTH, shifted } from './geometry';
import type { Box, Layout, Link, Point } from './geometry';

const FRAME_PADDING = 14;
/** Links enter a frame at one point under its header, and leave it at one point at its bottom. */
const GATE = { width: 1, height: 1 };

export interface Shape {
  /** The unfolded group that holds the node, which has a lower number, or else -1. */
  parent: number;
  height: number;
}

/** The inside of an unfolded group, or the whole graph. Its first and last places are its gates. */
interface Level {
  members: number[];
  links: Link[];
  /** Indices into `links`, so that links which run the same way share one. */
  known: Map<number, number>;
  layout?: Layout;
  origin: Point;
}

/** A link's way through one level. */
interface Leg {
  level: Level;
  link: number;
}

export function layOut(shapes: Shape[], links: Link[]): Layout {
  const newLevel = (): Level => ({
    members: [],
    links: [],
    known: new Map(),
    origin: { x: 0, y: 0 },
  });
  const root = newLevel();
  const levels = new Map([[-1, root]]);
  const levelOf = (node: number) => {
    const { parent } = shapes[node];
    const level = levels.get(parent) ?? newLevel();
    levels.set(parent, level);
    return level;
  };
  const places = shapes.map((_, node) => {
    const level = levelOf(node);
    return level.members.push(node) - (level === root ? 1 : 0);
  });

  function legOf(level: Level, from: number, to: number): Leg {
    const key = from * (shapes.length + 2) + to;
    const link = level.known.get(key) ?? level.links.push({ from, to }) - 1;
    level.known.set(key, link);
    return { level, link };
  }

  const routes = links.map(({ from, to }) => {
    const [leaving, entering]: Leg[][] = [[], []];
    // A group's number is higher than those of the groups around it.
    while (shapes[from].parent !== shapes[to].parent) {
      if (shapes[from].parent > shapes[to].parent) {
        leaving.push(legOf(levelOf(from), places[from], levelOf(from).members.length + 1));
        from = shapes[from].parent;
      } else {
        entering.unshift(legOf(levelOf(to), 0, places[to]));
        to = shapes[to].parent;
      }
    }
    return { leaving, across: legOf(levelOf(from), places[from], places[to]), entering };
  });

  // These keep the gates at a frame's ends even if no link passes them.
  for (const level of levels.values()) {
    if (level === root) continue;
    legOf(level, 0, 1);
    legOf(level, level.members.length, level.members.length + 1);
  }

  function arrange(level: Level): Layout {
    const sizes = level.members.map((node) => {
      const inside = levels.get(node);
      if (!inside) return { width: NODE_WIDTH, height: shapes[node].height };
      const { left, right, bottom } = arrange(inside);
      return { width: right - left + 2 * FRAME_PADDING, height: HEADER_HEIGHT + bottom };
    });
    return (level.layout = layOutFlat(
      level === root ? sizes : [GATE, ...sizes, GATE],
      level.links,
    ));
  }
  const { left, right, bottom } = arrange(root);
  const layoutOf = (level: Level) => level.layout ?? arrange(level);

  const frames: Box[] = [];
  const nodes = shapes.map((_, node) => {
    const level = levelOf(node);
    const box = shifted(layoutOf(level).nodes[places[node]], level.origin);
    const inside = levels.get(node);
    if (!inside) return box;
    const top = box.y - box.height / 2;
    const x = box.x - box.width / 2 + FRAME_PADDING - layoutOf(inside).left;
    inside.origin = { x, y: top + HEADER_HEIGHT };
    frames.push(box);
    return { ...box, y: top + HEADER_HEIGHT / 2, height: HEADER_HEIGHT };
  });

  const bendsOf = ({ level, link }: Leg) =>
    layoutOf(level).bends[link].map((point) => shifted(point, level.origin));
  function gateOf({ level, link }: Leg, end: keyof Link): Point {
    const { x, y } = shifted(layoutOf(level).nodes[level.links[link][end]], level.origin);
    return { x, y };
  }
  const bends = routes.map(({ leaving, across, entering }) => [
    ...leaving.flatMap((leg) => [...bendsOf(leg), gateOf(leg, 'to')]),
    ...bendsOf(across),
    ...entering.flatMap((leg) => {
      const gate = gateOf(leg, 'from');
      return [shifted(gate, { x: 0, y: -HEADER_HEIGHT }), gate, ...bendsOf(leg)];
    }),
  ]);
  return { nodes, frames, bends, left, right, bottom };
}
