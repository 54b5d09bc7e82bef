import type { Inspection, InterfaceType, PortInfo, SignatureInfo, SubgraphInfo } from 'bitpress';
import { tensorsAt } from './operators';

export type Side = 'inputs' | 'outputs';

const CONVERSIONS = ['QUANTIZE', 'DEQUANTIZE'];

/** A model without signatures has one way in all the same, with an empty key. */
export const signaturesOf = ({ signatures, inputs, outputs }: Inspection): SignatureInfo[] =>
  signatures.length > 0 ? signatures : [{ key: '', subgraph: 0, inputs, outputs }];

/** The types that conversion ops turn an input into, or make an output from. */
function typesBehind(subgraph: SubgraphInfo, side: Side, port: PortInfo): string[] {
  const { consumers, producer } = subgraph.tensors[port.tensor];
  const neighbours = side === 'inputs' ? consumers : producer === undefined ? [] : [producer];
  return neighbours
    .map((index) => subgraph.operators[index])
    .filter(({ op }) => CONVERSIONS.includes(op))
    .flatMap((op) => tensorsAt(subgraph, side === 'inputs' ? op.outputs : op.inputs))
    .map(({ type }) => type);
}

const sharesScale = (a: string, b: string) => a.replace(/^u/, '') === b.replace(/^u/, '');

/** The ports that the model computes in float, so that it has no scale to give them as `type`. */
export function portsWithoutScale(inspection: Inspection, side: Side, type?: InterfaceType) {
  if (!type || type === 'float32') return [];
  return signaturesOf(inspection).flatMap((signature) =>
    signature[side].filter((port) => {
      const behind = typesBehind(inspection.subgraphs[signature.subgraph], side, port);
      const inner = behind.length > 0 ? behind : [port.type];
      const isReal = port.type === 'float32' || port.scale !== undefined;
      return isReal && !sharesScale(port.type, type) && inner.every((own) => own === 'float32');
    }),
  );
}

/** The length of each output that is one row of scores, as a classifier's is. */
export const scoreCounts = ({ outputs }: Inspection) =>
  outputs.flatMap(({ shape }) => {
    const [length, ...others] = shape.filter((extent) => extent > 1);
    return length !== undefined && others.length === 0 ? length : [];
  });
