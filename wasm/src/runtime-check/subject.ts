// One model under the check. Samples go in, and outputs come out, as real values.
import { arrayClassOf } from '../arrays.js';
import { integerRange, numbersOf } from '../data/convert.js';
import { signaturesOf } from '../data/names.js';
import { patternOf } from '../data/shapes.js';
import type { Engine } from '../engine/job.js';
import type { PostedFile } from '../engine/protocol.js';
import type { FileInput, NdArray } from '../types/common.js';
import type { LoadedSample } from '../types/data.js';
import type { PortInfo, SignatureInfo } from '../types/inspection.js';
import type { Inference, TrialResult } from './protocol.js';

/** Real values, by sample and then by output. */
export type Outputs = NdArray[][];

export function realsOf(array: NdArray, { scale, zeroPoint = 0 }: PortInfo): NdArray {
  if (!scale || !integerRange(array.type)) return array;
  // A plain loop: this runs on the caller's thread, where `from` and `forEach` would stall a page.
  const codes = numbersOf(array);
  const data = new Float32Array(codes.length);
  for (let at = 0; at < codes.length; at++) data[at] = scale * (codes[at] - zeroPoint);
  return { type: 'float32', shape: array.shape, data };
}

function storedFor({ type, scale, zeroPoint = 0 }: PortInfo, array: NdArray): NdArray {
  const [lowest, highest] = integerRange(type) ?? [];
  if (!scale || lowest === undefined || highest === undefined) return array;
  const data = new (arrayClassOf(type))(array.data.length);
  const reals = numbersOf(array);
  for (let at = 0; at < reals.length; at++) {
    const real = reals[at];
    // Ties round away from zero, as in the runtime's QUANTIZE.
    const code = Math.sign(real) * Math.round(Math.fround(Math.abs(real) / scale)) + zeroPoint;
    data[at] = Math.min(Math.max(code, lowest), highest);
  }
  return { type, shape: array.shape, data };
}

export class Subject {
  private constructor(
    readonly bytes: Uint8Array,
    readonly signatures: SignatureInfo[],
  ) {}

  static async open(engine: Engine, model: FileInput, file: PostedFile) {
    const bytes = 'bytes' in file ? file.bytes : await engine.run('readFile', file);
    const { result } = await engine.call('modelInterface', { files: { model } });
    return new Subject(bytes, signaturesOf(result));
  }

  portsFor({ signature }: LoadedSample): SignatureInfo {
    return this.signatures.find(({ key }) => key === signature) ?? this.signatures[0];
  }

  takes(sample: LoadedSample): boolean {
    const { inputs } = this.portsFor(sample);
    const fits = (port: PortInfo, at: number) =>
      patternOf(port).every(
        (extent, axis) => extent < 0 || extent === sample.inputs[at].shape[axis],
      );
    return inputs.length === sample.inputs.length && inputs.every(fits);
  }

  inferenceOf(sample: LoadedSample): Inference {
    const { key, inputs, outputs } = this.portsFor(sample);
    return {
      signature: key,
      inputs: inputs.map((port, at) => ({
        name: port.name,
        ...storedFor(port, sample.inputs[at]),
      })),
      outputNames: outputs.map(({ name }) => name),
    };
  }

  decode(samples: LoadedSample[], { outputs }: TrialResult): Outputs {
    return samples.map((sample, index) =>
      this.portsFor(sample).outputs.map((port, at) => {
        const data = new (arrayClassOf(port.type))(outputs[index][at].buffer);
        const numbers = numbersOf(realsOf({ type: port.type, shape: [], data }, port));
        const reals = numbers instanceof Float32Array ? numbers : new Float32Array(numbers);
        return { type: 'float32', shape: [reals.length], data: reals };
      }),
    );
  }
}
