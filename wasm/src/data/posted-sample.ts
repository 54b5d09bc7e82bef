import type { NdArray } from '../types/common.js';
import type { PortInfo, SignatureInfo } from '../types/inspection.js';
import { type AssignContext, onlySignature, signatureNamed } from './assign.js';
import { convertFor } from './convert.js';
import { zerosFor } from './generated.js';
import { inputNamed } from './names.js';
import type { PostedSample, PostedValues } from './protocol.js';
import { applyFit, fitShape, transposedWarning } from './shapes.js';
import { badData, quoteAll } from './source.js';

function valuesByInput({ inputs }: PostedSample, ports: PortInfo[], context: AssignContext) {
  if (!Array.isArray(inputs)) {
    return new Map(
      Object.entries(inputs).map(([name, values]) => [inputNamed(ports, name), values]),
    );
  }
  const fed =
    inputs.length === ports.length ? ports : ports.filter((port) => !context.isLinked(port));
  return new Map<PortInfo | undefined, PostedValues>(inputs.map((values, at) => [fed[at], values]));
}

/** Checks a sample of the caller's against the model, and gives it the inputs' types and shapes. */
export function fitPostedSample(
  sample: PostedSample,
  signatures: SignatureInfo[],
  context: AssignContext,
): { signature: SignatureInfo; inputs: NdArray[]; origin: string } {
  const origin = `sample ${sample.index}`;
  const suits = ({ inputs: ports }: SignatureInfo) => {
    const given = valuesByInput(sample, ports, context);
    return (
      !given.has(undefined) && ports.every((port) => given.has(port) || context.isLinked(port))
    );
  };
  const signature =
    sample.signature === undefined
      ? onlySignature(signatures, suits, origin)
      : signatureNamed(signatures, sample.signature);
  if (!suits(signature)) {
    const given = Array.isArray(sample.inputs)
      ? `${sample.inputs.length} inputs`
      : quoteAll(Object.keys(sample.inputs));
    const wanted = quoteAll(signature.inputs.map(({ name }) => name));
    badData(`Sample ${sample.index} has ${given}, but the model takes ${wanted}`);
  }

  const given = valuesByInput(sample, signature.inputs, context);
  const inputs = signature.inputs.map((port) => {
    const values = given.get(port);
    if (!values) return zerosFor(port);
    const fit = fitShape(values.shape, port, origin, { single: true, flat: values.flat });
    if (fit.count === 0) badData(`Sample ${sample.index} has no values for '${port.name}'`);
    if (fit.transposeRows) context.warn(transposedWarning(port));
    return convertFor(port, applyFit(values, fit), origin);
  });
  return { signature, inputs, origin };
}
