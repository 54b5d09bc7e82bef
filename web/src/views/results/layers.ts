import type { TensorComparison } from 'bitpress';
import type { Result } from '../../state/models';
import { reveal } from '../../state/selection';

const producerOf = (
  { inspection }: Result,
  { quantizedSubgraph, quantizedTensor }: TensorComparison,
) => inspection.subgraphs[quantizedSubgraph]?.tensors[quantizedTensor]?.producer;

/** The report's entry for the op that writes a compared tensor. */
export function layerOf(model: Result, tensor: TensorComparison) {
  const producer = producerOf(model, tensor);
  return model.run?.report.layers.find(
    ({ subgraph, index, name }) =>
      subgraph === tensor.quantizedSubgraph && (index === producer || name === tensor.name),
  );
}

export function revealLayer(model: Result, tensor: TensorComparison): void {
  const op = layerOf(model, tensor)?.index ?? producerOf(model, tensor);
  reveal(
    op === undefined
      ? { kind: 'tensor', index: tensor.quantizedTensor }
      : { kind: 'op', index: op },
    tensor.quantizedSubgraph,
  );
}
