import { Graph, layout as layOutWithDagre } from '@dagrejs/dagre';

export const NODE_WIDTH = 176;
export const NODE_HEIGHT = 44;
const RANK_GAP = 34;

// Dagre's time and stack grow faster than the graph, so a long one is laid out in stretches.
const SHORTEST_STRETCH = 40;
const LONGEST_STRETCH = 120;

export interface Point {
  x: number;
  y: number;
}

/** Nodes are numbered in run order. */
export interface Link {
  from: number;
  to: number;
}

export interface Layout {
  /** Centres. */
  nodes: Point[];
  /** For each link, the points that it passes between its two nodes. */
  bends: Point[][];
  left: number;
  right: number;
  bottom: number;
}

/** Where each stretch ends: at the places that the fewest links cross. */
function stretchEnds(count: number, links: Link[]): number[] {
  const crossing = new Int32Array(count + 1);
  for (const { from, to } of links) {
    crossing[Math.min(from, to) + 1]++;
    crossing[Math.max(from, to) + 1]--;
  }
  for (let place = 1; place <= count; place++) crossing[place] += crossing[place - 1];

  const ends = [];
  let start = 0;
  while (count - start > LONGEST_STRETCH) {
    let best = start + SHORTEST_STRETCH;
    for (let place = best; place <= start + LONGEST_STRETCH; place++) {
      if (crossing[place] < crossing[best]) best = place;
    }
    ends.push((start = best));
  }
  return [...ends, count];
}

/** Appends the nodes up to `end` beneath those already placed. */
function placeStretch(layout: Layout, end: number, links: Link[], incoming: number[][]) {
  const start = layout.nodes.length;
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ ranksep: RANK_GAP, nodesep: 28, edgesep: 24 });
  const inner: number[] = [];
  let entry: Link | undefined;
  for (let node = start; node < end; node++) {
    graph.setNode(String(node), { width: NODE_WIDTH, height: NODE_HEIGHT });
    for (const link of incoming[node]) {
      const { from } = links[link];
      if (from >= start && from < node) inner.push(link);
      else if (from < start && from > (entry?.from ?? -1)) entry = links[link];
    }
  }
  const edgeOf = (link: number) => ({
    v: String(links[link].from),
    w: String(links[link].to),
    name: String(link),
  });
  for (const link of inner) graph.setEdge(edgeOf(link), {});
  layOutWithDagre(graph);

  const top = start === 0 ? 0 : layout.bottom + RANK_GAP;
  const shift = entry ? layout.nodes[entry.from].x - graph.node(String(entry.to)).x : 0;
  const moved = ({ x, y }: Point) => ({ x: x + shift, y: y + top });
  for (let node = start; node < end; node++) layout.nodes.push(moved(graph.node(String(node))));
  for (const link of inner) {
    const points: Point[] = graph.edge(edgeOf(link)).points;
    // Between neighbouring ranks a plain curve looks better than dagre's midpoint.
    layout.bends[link] = points.slice(2, -2).map(moved);
  }
  for (const { x, y } of layout.nodes.slice(start)) {
    layout.left = Math.min(layout.left, x - NODE_WIDTH / 2);
    layout.right = Math.max(layout.right, x + NODE_WIDTH / 2);
    layout.bottom = Math.max(layout.bottom, y + NODE_HEIGHT / 2);
  }
}

export function layOut(count: number, links: Link[]): Layout {
  const bends = links.map(() => []);
  const layout: Layout = { nodes: [], bends, left: Infinity, right: -Infinity, bottom: 0 };
  const incoming = Array.from({ length: count }, (): number[] => []);
  links.forEach(({ to }, link) => incoming[to].push(link));
  for (const end of stretchEnds(count, links)) placeStretch(layout, end, links, incoming);
  return layout;
}
