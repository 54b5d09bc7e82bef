import type { OperatorInfo, SubgraphInfo, TensorInfo } from 'bitpress';

const UNPACKING_OPS = new Set(['DEQUANTIZE', 'DENSIFY']);

export type Names = Pick<TensorInfo, 'name' | 'shortName'>;

export const tensorsAt = (subgraph: SubgraphInfo, indices: number[]) =>
  indices.filter((index) => index >= 0).map((index) => subgraph.tensors[index]);

/** The constant that a tensor is, or that ops such as DEQUANTIZE merely unpack into it. */
export function constantBehind(subgraph: SubgraphInfo, tensor: TensorInfo): TensorInfo | undefined {
  let source: TensorInfo | undefined = tensor;
  let reader = Infinity;
  // Only ever to an earlier op, so that a malformed cycle ends.
  while (source?.producer !== undefined && source.producer < reader) {
    const { op, inputs }: OperatorInfo = subgraph.operators[source.producer];
    reader = source.producer;
    source = UNPACKING_OPS.has(op) ? subgraph.tensors[inputs[0]] : undefined;
  }
  return source?.role === 'constant' ? source : undefined;
}

/** The largest constant of rank two or more that an op reads. */
export function weightsOf(subgraph: SubgraphInfo, op: OperatorInfo): TensorInfo | undefined {
  return tensorsAt(subgraph, op.inputs)
    .flatMap((input) => constantBehind(subgraph, input) ?? [])
    .filter((constant) => constant.shape.length >= 2 && !isIndexTensor(constant))
    .sort((a, b) => b.bytes - a.bytes)[0];
}

const isIndexTensor = ({ type, quantization }: TensorInfo) =>
  !quantization && (type === 'int32' || type === 'int64');

/** An op goes by the name of its first output, as in reports. */
export const namesOfOp = (subgraph: SubgraphInfo, op: OperatorInfo): Names =>
  tensorsAt(subgraph, [...op.outputs, ...op.inputs])[0] ?? { name: '', shortName: '' };

/** The ops that compute with a tensor: those behind any that merely unpack it. */
export function readersOf(subgraph: SubgraphInfo, tensor: TensorInfo): number[] {
  const readers = new Set<number>();
  const seen = new Set(tensor.consumers);
  for (const index of seen) {
    const [result] = tensorsAt(subgraph, subgraph.operators[index].outputs);
    const passesOn = result?.consumers.length > 0 && constantBehind(subgraph, result);
    if (passesOn) result.consumers.forEach((reader) => seen.add(reader));
    else readers.add(index);
  }
  return [...readers];
}

const TYPE_COLORS: Record<string, string | undefined> = {
  float32: 'float',
  float16: 'half',
  bfloat16: 'half',
  int16: 'int16',
  int8: 'int8',
  uint8: 'int8',
  int4: 'int4',
  uint4: 'int4',
  int2: 'int4',
};

export const colorOfType = (type: string) => TYPE_COLORS[type] ?? 'other';

export interface Swatch {
  label: string;
  /** A colour token. */
  color: string;
}

/** How an op computes, told from its operands alone, so that it works for any model. */
export function precisionOf(subgraph: SubgraphInfo, op: OperatorInfo): Swatch {
  const type = tensorsAt(subgraph, op.outputs)[0]?.type ?? 'other';
  const weights = weightsOf(subgraph, op)?.type ?? type;
  if (weights === type) return { label: type, color: colorOfType(type) };
  const isHybrid = type === 'float32' && weights === 'int8';
  const color = type === 'int16' && weights === 'int8' ? type : colorOfType(weights);
  return { label: `${type}, ${weights} weights`, color: isHybrid ? 'hybrid' : color };
}
