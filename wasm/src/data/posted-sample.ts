import type { NdArray } from '../types/common.js';
import type { ImageSettings } from '../types/data.js';
import type { PortInfo, SignatureInfo } from '../types/inspection.js';
import { type AssignContext, onlySignature, signatureNamed } from './assign.js';
import { convertFor } from './convert.js';
import { zerosFor } from './generated.js';
import { inputNamed } from './names.js';
import {
  areLevels,
  isIntegerType,
  scaleLevels,
  settingsForLevels,
  takesFloatImages,
} from './pixel-arrays.js';
import type { PostedSample, PostedValues } from './protocol.js';
import { applyFit, fitShape, transposedWarning } from './shapes.js';
import { badData, quoteAll } from './source.js';

export type ImagesByPort = Map<PortInfo, ImageSettings | undefined>;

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

/** Samples come one by one, so a mask is told from a black image by the other inputs beside it. */
function levelSettings(port: PortInfo, array: NdArray, isAlone: boolean, context: AssignContext) {
  if (!isIntegerType(array.type) || !takesFloatImages(port)) return undefined;
  const isPixels = (isAlone && array.type === 'uint8') || areLevels([array]);
  return isPixels ? settingsForLevels(port, array.shape, context) : undefined;
}

/** Checks a sample of the caller's against the model, and gives it the inputs' types and shapes. */
export function fitPostedSample(
  sample: PostedSample,
  signatures: SignatureInfo[],
  context: AssignContext,
): { signature: SignatureInfo; inputs: NdArray[]; origin: string; images: ImagesByPort } {
  const images: ImagesByPort = new Map();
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
    const array = applyFit(values, fit);
    const image = levelSettings(port, array, given.size === 1, context);
    if (image) images.set(port, image);
    return convertFor(port, image ? scaleLevels(array, image) : array, origin);
  });
  return { signature, inputs, origin, images };
}
