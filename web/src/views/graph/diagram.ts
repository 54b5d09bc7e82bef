import type { SubgraphInfo } from 'bitpress';
import { callWorker } from '../../lib/call-worker';
import { constantBehind, readersOf } from '../../lib/operators';
import type { Item } from '../../state/selection';
import { heightOfOp } from './captions';
import { NODE_HEIGHT, TALL_NODE_HEIGHT, type Layout, type Link } from './geometry';
import { groupsIn, isGroup, outlineOf, type Group, type Member } from './groups';
import type { layOut, Shape } from './layout';

export type DiagramNode =
  | { kind: 'op'; index: number }
  | { kind: 'tensor'; index: number; end: 'Input' | 'Output' }
  | { kind: 'group'; group: Group; isUnfolded: boolean };

export interface DiagramLink extends Link {
  tensor: number;
}

export interface Diagram {
  subgraph: SubgraphInfo;
  /** In run order, with each unfolded group before its members. */
  nodes: DiagramNode[];
  links: DiagramLink[];
  /** For each op its own node, the folded group that hides it, or -1 if it is not drawn. */
  nodeOfOp: Int32Array;
  layout: Layout;
}

const opsIn = (member: Member) => (isGroup(member) ? member.ops : [member]);

function nodesAndLinks(subgraph: SubgraphInfo, unfolded: ReadonlySet<string>) {
  const { operators } = subgraph;
  const nodes: DiagramNode[] = [];
  const shapes: Shape[] = [];
  const links: DiagramLink[] = [];
  const nodeOfOp = new Int32Array(operators.length).fill(-1);
  const sources = new Map<number, number>();
  const [inputs, outputs] = [new Set(subgraph.inputs), new Set(subgraph.outputs)];

  function add(node: DiagramNode, parent: number, height: number) {
    shapes.push({ parent, height });
    return nodes.push(node) - 1;
  }
  const link = (tensor: number, to: number) => {
    const from = sources.get(tensor);
    if (from !== undefined) links.push({ from, to, tensor });
  };
  const addPort = (index: number, end: 'Input' | 'Output') =>
    add({ kind: 'tensor', index, end }, -1, NODE_HEIGHT);
  const addInput = (tensor: number) => {
    if (inputs.delete(tensor)) sources.set(tensor, addPort(tensor, 'Input'));
  };
  const addOutput = (tensor: number) => {
    if (outputs.delete(tensor)) link(tensor, addPort(tensor, 'Output'));
  };

  function addMember(member: Member, parent: number) {
    const isUnfolded = isGroup(member) && unfolded.has(member.key);
    const node = isGroup(member)
      ? add({ kind: 'group', group: member, isUnfolded }, parent, TALL_NODE_HEIGHT)
      : add({ kind: 'op', index: member }, parent, heightOfOp(subgraph, operators[member]));
    if (isUnfolded) return member.members.forEach((inner) => addMember(inner, node));
    const ops = opsIn(member);
    for (const tensor of new Set(ops.flatMap((op) => operators[op].inputs))) link(tensor, node);
    for (const op of ops) {
      nodeOfOp[op] = node;
      for (const tensor of operators[op].outputs) if (tensor >= 0) sources.set(tensor, node);
    }
  }

  for (const member of outlineOf(subgraph)) {
    for (const op of opsIn(member)) operators[op].inputs.forEach(addInput);
    addMember(member, -1);
    for (const op of opsIn(member)) operators[op].outputs.forEach(addOutput);
  }
  inputs.forEach(addInput);
  outputs.forEach(addOutput);
  return { nodes, shapes, links, nodeOfOp };
}

async function buildDiagram(subgraph: SubgraphInfo, unfolded: ReadonlySet<string>) {
  const worker = new Worker(new URL('./layout-worker.ts', import.meta.url), { type: 'module' });
  const { shapes, ...parts } = nodesAndLinks(subgraph, unfolded);
  const layout = await callWorker<typeof layOut>(worker, [shapes, parts.links]);
  return { subgraph, ...parts, layout };
}

const latest = new WeakMap<
  SubgraphInfo,
  { unfolded: ReadonlySet<string>; diagram: Promise<Diagram> }
>();

/** `unfolded` holds the keys of groups. Each subgraph's latest diagram is kept. */
export function diagramOf(subgraph: SubgraphInfo, unfolded: ReadonlySet<string>): Promise<Diagram> {
  const kept = latest.get(subgraph);
  if (kept?.unfolded === unfolded) return kept.diagram;
  const diagram = buildDiagram(subgraph, unfolded);
  latest.set(subgraph, { unfolded, diagram });
  return diagram;
}

/** The drawn op that stands for an item: itself, or else the op that makes or reads its tensor. */
export function opShowing(subgraph: SubgraphInfo, { kind, index }: Item): number | undefined {
  const tensor = subgraph.tensors[kind === 'op' ? subgraph.operators[index].outputs[0] : index];
  if (tensor && constantBehind(subgraph, tensor)) return readersOf(subgraph, tensor)[0];
  return kind === 'op' ? index : (tensor.producer ?? tensor.consumers[0]);
}

const isPort = ({ inputs, outputs }: SubgraphInfo, { kind, index }: Item) =>
  kind === 'tensor' && (inputs.includes(index) || outputs.includes(index));

/** The groups that have to be unfolded for an item to be seen. */
export function groupsHiding(subgraph: SubgraphInfo, item: Item): Group[] {
  const op = opShowing(subgraph, item);
  if (op === undefined || isPort(subgraph, item)) return [];
  return groupsIn(outlineOf(subgraph)).filter(({ ops }) => ops.includes(op));
}

/** The node that shows an item, or -1. */
export function nodeOf({ nodes, nodeOfOp, subgraph }: Diagram, item: Item): number {
  if (isPort(subgraph, item))
    return nodes.findIndex((node) => node.kind === 'tensor' && node.index === item.index);
  const op = opShowing(subgraph, item);
  return op === undefined ? -1 : nodeOfOp[op];
}

export const nodeOfGroup = ({ nodes }: Diagram, key: string | undefined) =>
  nodes.findIndex((node) => node.kind === 'group' && node.group.key === key);

/** Ops and tensors that stand out, as the matches of a search or the path of a trace. */
export interface Highlight {
  ops: Set<number>;
  tensors: Set<number>;
}

export function nodesIn({ nodes }: Diagram, { ops, tensors }: Highlight): Set<number> {
  const isIn = (node: DiagramNode) =>
    node.kind === 'group'
      ? node.group.ops.some((op) => ops.has(op))
      : (node.kind === 'op' ? ops : tensors).has(node.index);
  return new Set(nodes.flatMap((node, at) => (isIn(node) ? [at] : [])));
}
