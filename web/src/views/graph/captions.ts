// What the nodes say.
import type { OperatorInfo, SubgraphInfo, Validation } from 'bitpress';
import { formatBytes, formatShape, plural } from '../../lib/format';
import { namesOfOp, weightsOf } from '../../lib/operators';
import { EXACT_DB, formatSnr } from '../../lib/quality';
import { worstSnrOf } from './coloring';
import type { DiagramNode } from './diagram';
import { NODE_HEIGHT, TALL_NODE_HEIGHT } from './geometry';
import { constantBytes } from './groups';

/** A composite goes by what it stands for, such as `odml.rms_norm`. */
export const kindOfOp = ({ op, options }: OperatorInfo) =>
  op === 'STABLEHLO_COMPOSITE' && options.name ? String(options.name) : op;

function factsOfOp(subgraph: SubgraphInfo, op: OperatorInfo): string[] {
  const weights = weightsOf(subgraph, op);
  const { fused_activation_function: activation = 'NONE' } = op.options;
  return [
    ...(weights ? [`weights ${formatShape(weights.shape)}`] : []),
    ...(activation === 'NONE' ? [] : [String(activation)]),
  ];
}

export const heightOfOp = (subgraph: SubgraphInfo, op: OperatorInfo) =>
  factsOfOp(subgraph, op).length > 0 ? TALL_NODE_HEIGHT : NODE_HEIGHT;

/** The title, and up to two lines under it. */
export function captionOf(
  subgraph: SubgraphInfo,
  node: DiagramNode,
  validation: Validation | undefined,
): string[] {
  if (node.kind === 'tensor') return [node.end, subgraph.tensors[node.index].shortName];
  if (node.kind === 'op') {
    const op = subgraph.operators[node.index];
    const facts = factsOfOp(subgraph, op).join(' · ');
    return [kindOfOp(op), namesOfOp(subgraph, op).shortName, ...(facts ? [facts] : [])];
  }
  const { title, ops } = node.group;
  const worst = worstSnrOf(subgraph, node, validation);
  return [
    title,
    `${plural(ops.length, 'op')} · ${formatBytes(constantBytes(subgraph, ops))}`,
    ...(worst === undefined
      ? []
      : [worst >= EXACT_DB ? 'adds no error' : `worst SNR ${formatSnr(worst)}`]),
  ];
}
