export const NODE_WIDTH = 200;
/** Of a node with two lines of text, and of one with three. */
export const NODE_HEIGHT = 44;
export const TALL_NODE_HEIGHT = 58;
/** Of the bar on top of an unfolded group. */
export const HEADER_HEIGHT = 28;

export interface Point {
  x: number;
  y: number;
}

/** Its point is its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

/** Nodes are numbered in run order, so a link always leads to a higher number. */
export interface Link {
  from: number;
  to: number;
}

export interface Layout {
  /** An unfolded group's box is its header. */
  nodes: Box[];
  /** The outline of each unfolded group, before those inside it. */
  frames: Box[];
  /** For each link, the points that it passes between its two nodes. */
  bends: Point[][];
  left: number;
  right: number;
  bottom: number;
}

export const topOf = ({ x, y, height }: Box): Point => ({ x, y: y - height / 2 });
export const bottomOf = ({ x, y, height }: Box): Point => ({ x, y: y + height / 2 });

export const shifted = <P extends Point>(point: P, by: Point): P => ({
  ...point,
  x: point.x + by.x,
  y: point.y + by.y,
});

export const offsetBetween = (from: Point, to: Point): Point => ({
  x: to.x - from.x,
  y: to.y - from.y,
});
