// The engine's side of the inference and kernel benchmarks. Times are in milliseconds.
import { loadAndCompile, loadLiteRt, Tensor } from '@litertjs/core';
import { engineInfo, readSamples, run, timeInference } from 'bitpress';
import { multiplyAddRate } from './multiply-add.mjs';

const DISTINCT_SAMPLES = 8;

const download = async (url) => new Uint8Array(await (await fetch(url)).arrayBuffer());

let liteRt;
let model;
let samples;
let peer;

const repeatedSamples = (count) =>
  Array.from({ length: count }, (_, i) => samples[i % samples.length]);

export const build = async () => (await engineInfo()).build;

export async function open(modelUrl, samplesUrl) {
  model = await download(modelUrl);
  const loaded = await readSamples(model, await download(samplesUrl), { count: DISTINCT_SAMPLES });
  samples = loaded.map(({ inputs }) => inputs);
}

export async function openPeer() {
  await (liteRt ??= loadLiteRt('/node_modules/@litertjs/core/wasm/'));
  peer?.delete();
  peer = await loadAndCompile(model, { accelerator: 'wasm', cpuOptions: { numThreads: 1 } });
}

export async function peerInference(count) {
  for (const sample of repeatedSamples(count)) {
    const inputs = sample.map(({ data, shape }) => new Tensor(data, shape));
    for (const tensor of [...inputs, ...(await peer.run(inputs))]) tensor.delete();
  }
}

export async function runAll(count) {
  await run(model, repeatedSamples(count));
}

/** Of the open model, or of another with the same inputs. */
export async function inference(runs, otherUrl) {
  return (await timeInference(otherUrl ? await download(otherUrl) : model, samples[0], { runs }))
    .ms;
}

export const bareRate = async (operations, runs) =>
  multiplyAddRate((await build()) === 'relaxed', operations, runs);

/** GFLOP/s of a model that multiplies `rows` rows of `depth` by a square matrix. */
export async function productRate(url, [rows, depth], runs) {
  const input = {
    type: 'float32',
    shape: [rows, depth],
    data: new Float32Array(rows * depth).fill(0.5),
  };
  const { ms } = await timeInference(await download(url), [input], { runs });
  return (2 * rows * depth * depth) / ms / 1e6;
}
