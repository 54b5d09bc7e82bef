import type { SubgraphInfo, Validation } from 'bitpress';
import { product } from '../../lib/numbers';
import { colorOfType, precisionOf, weightsOf, type Swatch } from '../../lib/operators';
import { comparisonOf, gradeOf, LAYER_BOUNDS } from '../../lib/quality';
import type { Diagram, DiagramNode } from './diagram';

const GRADE_LABELS = {
  good: `${LAYER_BOUNDS.good} dB or better`,
  fair: `${LAYER_BOUNDS.fair} to ${LAYER_BOUNDS.good} dB`,
  poor: `Under ${LAYER_BOUNDS.fair} dB`,
};

/** A group takes the precision of the op with its largest weights. */
export const swatchesByPrecision = ({ nodes, subgraph }: Diagram): Swatch[] =>
  nodes.map((node) => {
    if (node.kind === 'op') return precisionOf(subgraph, subgraph.operators[node.index]);
    if (node.kind === 'tensor') {
      const { type } = subgraph.tensors[node.index];
      return { label: type, color: colorOfType(type) };
    }
    const { op } = node.group.ops
      .map((index) => subgraph.operators[index])
      .map((op) => ({ op, weights: product(weightsOf(subgraph, op)?.shape ?? [0]) }))
      .reduce((largest, next) => (next.weights > largest.weights ? next : largest));
    return precisionOf(subgraph, op);
  });

/** The lowest own SNR in dB of what a node holds, or undefined if none of that was measured. */
export function worstSnrOf(
  subgraph: SubgraphInfo,
  node: DiagramNode,
  validation: Validation | undefined,
): number | undefined {
  const resultOf = (op: number) => subgraph.operators[op].outputs[0];
  const tensors =
    node.kind === 'group'
      ? node.group.ops.map(resultOf)
      : [node.kind === 'op' ? resultOf(node.index) : node.index];
  const measured = tensors.flatMap(
    (tensor) => comparisonOf(validation, subgraph.index, tensor)?.ownSnrDb ?? [],
  );
  return measured.length > 0 ? measured.reduce((a, b) => Math.min(a, b)) : undefined;
}

/** By the error that each op adds itself, which is what a change to it can fix. */
export const swatchesByError = ({ nodes, subgraph }: Diagram, validation: Validation): Swatch[] =>
  nodes.map((node) => {
    const snrDb = worstSnrOf(subgraph, node, validation);
    if (snrDb === undefined) return { label: 'Not measured', color: 'other' };
    const grade = gradeOf(snrDb);
    return { label: GRADE_LABELS[grade], color: grade };
  });

export const legendOf = (swatches: Swatch[]) => [
  ...new Map(swatches.map((swatch) => [swatch.label, swatch])).values(),
];
