// Matches a result's graph with that of the model it was made from.
import type { SubgraphInfo, Validation } from 'bitpress';
import { namesOfOp } from '../../lib/operators';
import { comparisonOf } from '../../lib/quality';
import type { OpenModel } from '../../state/models';
import type { Diagram } from './diagram';
import { offsetBetween, type Point } from './geometry';

/** Undefined for an opened file, and where the two show different models of one container. */
export function originalOf(model: OpenModel, { index }: SubgraphInfo): SubgraphInfo | undefined {
  const { source, validation } = model;
  const partOf = ({ inspection, bundle }: OpenModel) =>
    bundle?.shown.name ?? inspection.container?.section;
  if (!source || partOf(source) !== partOf(model)) return undefined;
  const measured = validation?.tensors.find(({ quantizedSubgraph }) => quantizedSubgraph === index);
  return source.inspection.subgraphs[measured?.subgraph ?? index];
}

export interface Pairing {
  /** For each node of one graph, its partner in the other or -1. */
  toOriginal: number[];
  toResult: number[];
  /** How far the original's view must be from the result's to show the same layers. */
  offsetAt: (point: Point) => Point;
}

/** Quantizing may rename an op's output, and a validation knows its former name. */
function identitiesOf({ nodes, subgraph }: Diagram, validation?: Validation): string[] {
  return nodes.map((node) => {
    if (node.kind === 'group') return `group ${node.group.key}`;
    if (node.kind === 'tensor') {
      const ports = node.end === 'Input' ? subgraph.inputs : subgraph.outputs;
      return `${node.end} ${ports.indexOf(node.index)}`;
    }
    const op = subgraph.operators[node.index];
    const { name } =
      comparisonOf(validation, subgraph.index, op.outputs[0]) ?? namesOfOp(subgraph, op);
    return `op ${op.op} ${name}`;
  });
}

export function pairingOf(original: Diagram, result: Diagram, validation?: Validation): Pairing {
  // Names need not be unique, so nodes of one name pair off in run order.
  const waiting = new Map<string, number[]>();
  identitiesOf(original).forEach((identity, node) => {
    const same = waiting.get(identity);
    if (same) same.push(node);
    else waiting.set(identity, [node]);
  });
  const toOriginal = identitiesOf(result, validation).map((one) => waiting.get(one)?.shift() ?? -1);
  const toResult = original.nodes.map(() => -1);
  const anchors = toOriginal.flatMap((partner, node) => {
    if (partner < 0) return [];
    toResult[partner] = node;
    const at = result.layout.nodes[node];
    return [{ at, offset: offsetBetween(at, original.layout.nodes[partner]) }];
  });

  // Weights that fall with distance give a mean that is exact on a node and smooth in between.
  function offsetAt(point: Point): Point {
    let [x, y, total] = [0, 0, 0];
    for (const { at, offset } of anchors) {
      const squared = 1 + (at.x - point.x) ** 2 + (at.y - point.y) ** 2;
      const weight = 1 / (squared * squared);
      x += offset.x * weight;
      y += offset.y * weight;
      total += weight;
    }
    return total > 0 ? { x: x / total, y: y / total } : { x, y };
  }
  return { toOriginal, toResult, offsetAt };
}
