// Lays out nodes of known sizes from top to bottom.
import { Graph, layout as layOutWithDagre } from '@dagrejs/dagre';
import type { Size } from '../../lib/use-size';
import {
  shifted,
  TALL_NODE_HEIGHT,
  topOf,
  type Box,
  type Layout,
  type Link,
  type Point,
} from './geometry';

const RANK_GAP = 34;

// Dagre's time and stack grow faster than the graph, so a long one is laid out in stretches.
const SHORTEST_STRETCH = 40;
const LONGEST_STRETCH = 120;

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

/**
 * A tensor such as a mask goes to each block of a chain, and a lane for each would push the chain
 * sideways. So the links to its middle blocks branch off the link to its last, which they map to.
 */
function branchesOf(inner: number[], links: Link[]): Map<number, number> {
  const branches = new Map<number, number>();
  const outgoing = new Map<number, number[]>();
  for (const link of inner) {
    const { from } = links[link];
    outgoing.set(from, [...(outgoing.get(from) ?? []), link]);
  }
  const isChained = (first: number, second: number) =>
    outgoing.get(links[first].to)?.some((link) => links[link].to === links[second].to);
  for (const fan of outgoing.values()) {
    for (let at = fan.length - 2; at > 0; at--) {
      if (isChained(fan[at - 1], fan[at]) && isChained(fan[at], fan[at + 1]))
        branches.set(fan[at], branches.get(fan[at + 1]) ?? fan[at + 1]);
    }
  }
  return branches;
}

/** Appends the nodes up to `end` beneath those already placed. */
function placeStretch(
  layout: Layout,
  end: number,
  sizes: Size[],
  links: Link[],
  incoming: number[][],
) {
  const start = layout.nodes.length;
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ ranksep: RANK_GAP, nodesep: 28, edgesep: 24 });
  const inner: number[] = [];
  let entry: Link | undefined;
  for (let node = start; node < end; node++) {
    graph.setNode(String(node), { ...sizes[node] });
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
  const branches = branchesOf(inner, links);
  const routed = inner.filter((link) => !branches.has(link));
  for (const link of routed) graph.setEdge(edgeOf(link), {});
  layOutWithDagre(graph);

  const top = start === 0 ? 0 : layout.bottom + RANK_GAP;
  const shift = entry ? layout.nodes[entry.from].x - graph.node(String(entry.to)).x : 0;
  const moved = ({ x, y }: Point) => shifted({ x, y }, { x: shift, y: top });
  const boxes: Box[] = sizes
    .slice(start, end)
    .map((size, at) => ({ ...moved(graph.node(String(start + at))), ...size }));
  // A plain curve looks better than dagre's points between ranks, but would cut through a frame.
  const skipped = boxes.some(({ height }) => height > TALL_NODE_HEIGHT) ? 1 : 2;
  for (const link of routed) {
    const points: Point[] = graph.edge(edgeOf(link)).points;
    layout.bends[link] = points.length > 3 ? points.slice(skipped, -skipped).map(moved) : [];
  }
  layout.nodes.push(...boxes);
  for (const [link, trunk] of branches) {
    const end = topOf(layout.nodes[links[link].to]).y - (skipped * RANK_GAP) / 3;
    layout.bends[link] = layout.bends[trunk].filter(({ y }) => y < end);
  }
  for (const { x, y, width, height } of boxes) {
    layout.left = Math.min(layout.left, x - width / 2);
    layout.right = Math.max(layout.right, x + width / 2);
    layout.bottom = Math.max(layout.bottom, y + height / 2);
  }
  for (const { x } of routed.flatMap((link) => layout.bends[link])) {
    layout.left = Math.min(layout.left, x);
    layout.right = Math.max(layout.right, x);
  }
}

export function layOutFlat(sizes: Size[], links: Link[]): Layout {
  const count = sizes.length;
  const bends = links.map(() => []);
  const layout: Layout = {
    nodes: [],
    frames: [],
    bends,
    left: Infinity,
    right: -Infinity,
    bottom: 0,
  };
  const incoming = Array.from({ length: count }, (): number[] => []);
  links.forEach(({ to }, link) => incoming[to].push(link));
  for (const end of stretchEnds(count, links)) placeStretch(layout, end, sizes, links, incoming);
  return layout;
}
