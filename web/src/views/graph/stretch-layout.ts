// Lays out a graph that is small enough for dagre.
import { Graph, layout as layOutWithDagre } from '@dagrejs/dagre';
import type { Size } from '../../lib/use-size';
import { TALL_NODE_HEIGHT, topOf, type Layout, type Link, type Point } from './geometry';

export const RANK_GAP = 34;

type Stretch = Pick<Layout, 'nodes' | 'bends'>;

/**
 * A tensor such as a mask goes to each block of a chain, and a lane for each would push the chain
 * sideways. So the links to the middle blocks branch off the link to the last, which they map to.
 */
function branchesOf(count: number, links: Link[]): Map<number, number> {
  const branches = new Map<number, number>();
  const outgoing = Array.from({ length: count }, (): number[] => []);
  links.forEach(({ from }, link) => outgoing[from].push(link));
  const isChained = (first: number, second: number) =>
    outgoing[links[first].to].some((link) => links[link].to === links[second].to);
  for (const fan of outgoing) {
    for (let at = fan.length - 2; at > 0; at--) {
      if (isChained(fan[at - 1], fan[at]) && isChained(fan[at], fan[at + 1]))
        branches.set(fan[at], branches.get(fan[at + 1]) ?? fan[at + 1]);
    }
  }
  return branches;
}

function arrange(sizes: Size[], links: Link[]): Stretch {
  const graph = new Graph();
  graph.setGraph({ ranksep: RANK_GAP, nodesep: 28, edgesep: 24 });
  sizes.forEach((size, node) => graph.setNode(String(node), { ...size }));
  const branches = branchesOf(sizes.length, links);
  links.forEach(({ from, to }, link) => {
    if (!branches.has(link)) graph.setEdge(String(from), String(to), {});
  });
  layOutWithDagre(graph);

  const nodes = sizes.map((size, node) => {
    const { x, y } = graph.node(String(node));
    return { x, y, ...size };
  });
  // A plain curve looks better than dagre's points next to a node, but would cut through a frame.
  const skipped = sizes.some(({ height }) => height > TALL_NODE_HEIGHT) ? 1 : 2;
  const pointsOf = ({ from, to }: Link): Point[] => graph.edge(String(from), String(to)).points;
  const bends = links.map((link, at) => {
    const trunk = branches.get(at);
    const points = pointsOf(links[trunk ?? at]);
    const passed = points.length > 3 ? points.slice(skipped, -skipped) : [];
    if (trunk === undefined) return passed;
    const y = topOf(nodes[link.to]).y - RANK_GAP;
    const above = passed.filter((point) => point.y < y);
    return [...above, ...above.slice(-1).map(({ x }) => ({ x, y }))];
  });
  return { nodes, bends };
}

/** Networks repeat their blocks, and each form is arranged only once in the life of a worker. */
const arranged = new Map<string, Stretch>();

/** The links are in the order of the nodes they lead to, and no two join the same nodes. */
export function layOutStretch(sizes: Size[], links: Link[]): Stretch {
  const key = JSON.stringify([sizes, links]);
  const stretch = arranged.get(key) ?? arrange(sizes, links);
  arranged.set(key, stretch);
  return stretch;
}
