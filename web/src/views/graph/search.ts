import type { OperatorInfo, SubgraphInfo, TensorInfo } from 'bitpress';
import { formatShape } from '../../lib/format';
import { constantBehind, namesOfOp, readersOf, tensorsAt } from '../../lib/operators';
import type { Item } from '../../state/selection';
import { searchRows } from '../../ui/column';
import { kindOfOp } from './captions';
import { opShowing, type Highlight } from './diagram';
import { isDrawn } from './groups';

const textOfTensor = ({ name, shortName, shape }: TensorInfo) =>
  `${name} ${shortName} ${formatShape(shape)}`;

/**
 * The ops and tensors that have every word of the query, in run order. An op shares its name with
 * its first output, and such a name finds the op alone.
 */
export function searchGraph(subgraph: SubgraphInfo, query: string): Item[] {
  const { operators, tensors } = subgraph;
  const stored = (tensor: TensorInfo) => constantBehind(subgraph, tensor) ?? tensor;
  function textOfOp(op: OperatorInfo) {
    const { name, shortName } = namesOfOp(subgraph, op);
    return `${op.op} ${kindOfOp(op)} ${name} ${shortName}`;
  }
  const tensorsOf = (op: OperatorInfo) => [
    ...tensorsAt(subgraph, op.outputs),
    ...tensorsAt(subgraph, op.inputs).flatMap((input) => constantBehind(subgraph, input) ?? []),
  ];
  const wholeText = (op: OperatorInfo) => [textOfOp(op), ...tensorsOf(op).map(textOfTensor)];

  const found = new Set(searchRows(tensors, textOfTensor, query).map(stored));
  const drawn = operators.filter((op) => isDrawn(subgraph, op));
  const named = new Set(searchRows(drawn, textOfOp, query));
  // A query such as "conv 32x3x3x3" fits only an op together with its tensors.
  const ops = searchRows(drawn, (op) => wholeText(op).join(' '), query).filter(
    (op) => named.has(op) || !tensorsOf(op).some((tensor) => found.has(tensor)),
  );
  for (const op of named) found.delete(tensors[op.outputs[0]]);

  return [
    ...ops.map(({ index }): Item => ({ kind: 'op', index })),
    ...[...found].map(({ index }): Item => ({ kind: 'tensor', index })),
  ]
    .map((item) => ({ item, place: opShowing(subgraph, item) ?? operators.length }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

/** A constant has no node, so it lights the ops that read it. */
export function highlightOf(subgraph: SubgraphInfo, hits: Item[]): Highlight {
  const indicesOf = (wanted: Item['kind']) =>
    hits.flatMap(({ kind, index }) => (kind === wanted ? [index] : []));
  const showing = tensorsAt(subgraph, indicesOf('tensor')).flatMap((tensor) =>
    tensor.role === 'constant' ? readersOf(subgraph, tensor) : (tensor.producer ?? []),
  );
  return { ops: new Set([...indicesOf('op'), ...showing]), tensors: new Set(indicesOf('tensor')) };
}
