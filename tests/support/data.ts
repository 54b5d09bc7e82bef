// Small models and files for the tests of data, the API and the command.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buildModel, type ModelDescription, type NdArray, type TensorDescription } from 'bitpress';
import { expect, onTestFinished } from 'vitest';
import { elementCount, seededRandom } from './arrays.mjs';
import { Graph } from './models.ts';

type Input = Pick<TensorDescription, 'type' | 'shape' | 'shapeSignature' | 'quantization'>;
type Inputs = Record<string, Input>;

/** Its inputs are its outputs, so it takes any shape and type. */
export function passThrough(inputs: Inputs, extra: Partial<ModelDescription> = {}) {
  return buildModel({ subgraphs: [subgraphOf(inputs)], ...extra });
}

function subgraphOf(inputs: Inputs) {
  const names = Object.keys(inputs);
  return {
    tensors: names.map((name) => ({ name, ...inputs[name] })),
    inputs: names,
    outputs: names,
  };
}

export function withSignatures(signatures: Record<string, Inputs>) {
  return buildModel({
    subgraphs: Object.values(signatures).map(subgraphOf),
    signatures: Object.entries(signatures).map(([key, inputs], subgraph) => {
      const ports = Object.keys(inputs).map((name) => ({ name, tensor: name }));
      return { key, subgraph, inputs: ports, outputs: ports };
    }),
  });
}

/** Large enough, at 21 MB, for its weights to be shared among threads. */
export function wideModel() {
  const graph = new Graph(3);
  let tensor = graph.input([1, 1024]);
  for (let layer = 0; layer < 5; layer++) {
    tensor = graph.op('FULLY_CONNECTED', [tensor, graph.random([1024, 1024]), null], [1, 1024]);
  }
  graph.output(tensor);
  return graph.build();
}

/** 0, 1, 2 and so on, plus `start`. */
export const counting = (shape: number[], start = 0): NdArray<Float32Array> => ({
  type: 'float32',
  shape,
  data: Float32Array.from({ length: elementCount(shape) }, (_, index) => start + index),
});

export function randomPixels(height: number, width: number, seed = 1): NdArray<Uint8Array> {
  const random = seededRandom(seed);
  const data = Uint8Array.from({ length: height * width * 3 }, () => 256 * random());
  return { type: 'uint8', shape: [height, width, 3], data };
}

export const named = (name: string, contents: Uint8Array | string) => ({
  name,
  contents: typeof contents === 'string' ? new TextEncoder().encode(contents) : contents,
});

/** All values of one input, sample after sample. */
export const valuesOf = (samples: { inputs: NdArray[] }[], input = 0) =>
  samples.flatMap(({ inputs }) => Array.from(inputs[input].data as ArrayLike<number>, Number));

export const largestDifference = (a: ArrayLike<number>, b: ArrayLike<number>) =>
  a.length === b.length ? Math.max(...Array.from(a, (value, at) => Math.abs(value - b[at]))) : NaN;

export const codesOf = ({ warnings }: { warnings: { code: string }[] }) =>
  warnings.map(({ code }) => code);

export async function expectRefusal(job: Promise<unknown>, kind: string, message: RegExp) {
  await expect(job).rejects.toMatchObject({
    name: 'BitpressError',
    kind,
    message: expect.stringMatching(message),
  });
}

export function writeFiles(folder: string, files: Record<string, Uint8Array | string>) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
}

/** A folder of these files that lasts until the test ends. */
export function folderWith(files: Record<string, Uint8Array | string> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), 'bitpress-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  return folder;
}
