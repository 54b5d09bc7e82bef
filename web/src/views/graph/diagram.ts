import type { SubgraphInfo } from 'bitpress';
import { callWorker } from '../../lib/call-worker';
import { formatShape } from '../../lib/format';
import { constantBehind, namesOfOp, readersOf, tensorsAt } from '../../lib/operators';
import type { Item } from '../../state/selection';
import type { layOut, Layout, Link } from './layout';

/** An op, or an input or output tensor. */
export interface DiagramNode extends Item {
  title: string;
  subtitle: string;
}

export interface DiagramLink extends Link {
  label: string;
}

export interface Diagram {
  subgraph: SubgraphInfo;
  nodes: DiagramNode[];
  links: DiagramLink[];
  layout: Layout;
}

/** Constants, and the ops that only unpack them, are part of the ops that read them. */
function nodesAndLinks(subgraph: SubgraphInfo) {
  const nodes: DiagramNode[] = [];
  const links: DiagramLink[] = [];
  const sources = new Map<number, number>();
  const [inputs, outputs] = [new Set(subgraph.inputs), new Set(subgraph.outputs)];

  const addPort = (index: number, title: string) =>
    nodes.push({ kind: 'tensor', index, title, subtitle: subgraph.tensors[index].shortName }) - 1;
  const addInput = (tensor: number) => {
    if (inputs.delete(tensor)) sources.set(tensor, addPort(tensor, 'Input'));
  };
  const link = (tensor: number, to: number) => {
    const from = sources.get(tensor);
    const { shape, shapeSignature = shape } = subgraph.tensors[tensor];
    if (from !== undefined) links.push({ from, to, label: formatShape(shapeSignature) });
  };
  const addOutput = (tensor: number) => {
    if (outputs.delete(tensor)) link(tensor, addPort(tensor, 'Output'));
  };

  for (const op of subgraph.operators) {
    const results = tensorsAt(subgraph, op.outputs);
    if (results.length > 0 && constantBehind(subgraph, results[0])) continue;
    const operands = new Set(op.inputs.filter((tensor) => tensor >= 0));
    operands.forEach(addInput);
    const subtitle = namesOfOp(subgraph, op).shortName;
    const node = nodes.push({ kind: 'op', index: op.index, title: op.op, subtitle }) - 1;
    for (const tensor of operands) link(tensor, node);
    for (const { index } of results) {
      sources.set(index, node);
      addOutput(index);
    }
  }
  inputs.forEach(addInput);
  outputs.forEach(addOutput);
  return { nodes, links };
}

async function buildDiagram(subgraph: SubgraphInfo): Promise<Diagram> {
  const worker = new Worker(new URL('./layout-worker.ts', import.meta.url), { type: 'module' });
  const { nodes, links } = nodesAndLinks(subgraph);
  const layout = await callWorker<typeof layOut>(worker, [nodes.length, links]);
  return { subgraph, nodes, links, layout };
}

const diagrams = new WeakMap<SubgraphInfo, Promise<Diagram>>();

export function diagramOf(subgraph: SubgraphInfo): Promise<Diagram> {
  const diagram = diagrams.get(subgraph) ?? buildDiagram(subgraph);
  diagrams.set(subgraph, diagram);
  return diagram;
}

/** The node that shows an item: its own, or for a tensor the op that makes or reads it. */
export function nodeOf({ nodes, subgraph }: Diagram, item: Item | undefined): number {
  if (!item) return -1;
  const own = nodes.findIndex(({ kind, index }) => kind === item.kind && index === item.index);
  const index = item.kind === 'op' ? subgraph.operators[item.index].outputs[0] : item.index;
  const tensor = subgraph.tensors[index];
  if (own >= 0 || !tensor) return own;
  const isMade = tensor.producer !== undefined && !constantBehind(subgraph, tensor);
  const op = isMade ? tensor.producer : readersOf(subgraph, tensor)[0];
  return nodes.findIndex(({ kind, index }) => kind === 'op' && index === op);
}
