// Lays out nodes of known sizes from top to bottom.
import type { Size } from '../../lib/use-size';
import { shifted, type Layout, type Link, type Point } from './geometry';
import { layOutStretch, RANK_GAP } from './stretch-layout';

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

/** Appends the nodes up to `end` beneath those already placed. */
function placeStretch(
  layout: Layout,
  end: number,
  sizes: Size[],
  links: Link[],
  incoming: number[][],
) {
  const start = layout.nodes.length;
  const inner: number[] = [];
  let entry: Link | undefined;
  for (const link of incoming.slice(start, end).flat()) {
    const { from } = links[link];
    if (from >= start) inner.push(link);
    else if (from > (entry?.from ?? -1)) entry = links[link];
  }
  const stretch = layOutStretch(
    sizes.slice(start, end),
    inner.map((link) => ({ from: links[link].from - start, to: links[link].to - start })),
  );

  const origin = {
    x: entry ? layout.nodes[entry.from].x - stretch.nodes[entry.to - start].x : 0,
    y: start === 0 ? 0 : layout.bottom + RANK_GAP,
  };
  function place<P extends Point>(point: P, width = 0, height = 0): P {
    const placed = shifted(point, origin);
    layout.left = Math.min(layout.left, placed.x - width / 2);
    layout.right = Math.max(layout.right, placed.x + width / 2);
    layout.bottom = Math.max(layout.bottom, placed.y + height / 2);
    return placed;
  }
  for (const box of stretch.nodes) layout.nodes.push(place(box, box.width, box.height));
  inner.forEach((link, at) => (layout.bends[link] = stretch.bends[at].map((bend) => place(bend))));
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
