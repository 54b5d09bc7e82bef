import type { Validation } from 'bitpress';
import { colorOfType, precisionOf, type Swatch } from '../../lib/operators';
import { comparisonOf, gradeOf, LAYER_BOUNDS } from '../../lib/quality';
import type { Diagram } from './diagram';

const GRADE_LABELS = {
  good: `${LAYER_BOUNDS.good} dB or better`,
  fair: `${LAYER_BOUNDS.fair} to ${LAYER_BOUNDS.good} dB`,
  poor: `Under ${LAYER_BOUNDS.fair} dB`,
};

export const swatchesByPrecision = ({ nodes, subgraph }: Diagram): Swatch[] =>
  nodes.map(({ kind, index }) => {
    if (kind === 'op') return precisionOf(subgraph, subgraph.operators[index]);
    const { type } = subgraph.tensors[index];
    return { label: type, color: colorOfType(type) };
  });

/** By the error that each op adds itself, which is what a change to it can mend. */
export const swatchesByError = ({ nodes, subgraph }: Diagram, validation: Validation): Swatch[] =>
  nodes.map(({ kind, index }) => {
    const tensor = kind === 'op' ? subgraph.operators[index].outputs[0] : index;
    const comparison = comparisonOf(validation, subgraph.index, tensor);
    if (!comparison) return { label: 'Not measured', color: 'other' };
    const grade = gradeOf(comparison.ownSnrDb);
    return { label: GRADE_LABELS[grade], color: grade };
  });

export const legendOf = (swatches: Swatch[]) => [
  ...new Map(swatches.map((swatch) => [swatch.label, swatch])).values(),
];
