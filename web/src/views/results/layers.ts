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
  const layers = model.run?.report.layers.filter(
    ({ subgraph }) => subgraph === tensor.quantizedSubgraph,
  );
  // An output's producer may be a conversion, which is no layer. The layer has the output's name.
  return (
    layers?.find(({ index }) => index === producer) ??
    layers?.find(({ name }) => name === tensor.name)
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
