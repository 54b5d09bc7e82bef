// A classic worker, since LiteRT.js loads its runtime with importScripts.
import { loadAndCompile, loadLiteRt, Tensor, type SignatureRunner } from '@litertjs/core';
import { expose } from 'comlink';
import { median } from '../lib/numbers';

const BATCHES = 9;
const BATCH_MS = 30;

export type Values = Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer> | Uint8Array<ArrayBuffer>;

export interface Inference {
  signature: string;
  inputs: Record<string, { data: Values; shape: number[] }>;
}

async function infer(runner: SignatureRunner, { inputs }: Inference) {
  const tensors = Object.entries(inputs).map(
    ([name, { data, shape }]) => [name, new Tensor(data, shape)] as const,
  );
  const started = performance.now();
  const results = Object.entries(await runner.run(Object.fromEntries(tensors)));
  const ms = performance.now() - started;
  const outputs = Object.fromEntries(
    results.map(([name, result]) => [name, result.toTypedArray()]),
  );
  for (const [, tensor] of [...tensors, ...results]) tensor.delete();
  return { outputs, ms };
}

async function runModel(file: Blob, inferences: Inference[]) {
  const model = await loadAndCompile(new Uint8Array(await file.arrayBuffer()), {
    accelerator: 'wasm',
  });
  const runnerOf = ({ signature }: Inference) => model.signatures[signature] ?? model;
  const outputs = [];
  for (const inference of inferences)
    outputs.push((await infer(runnerOf(inference), inference)).outputs);

  // The clock is too coarse for one quick inference, so each timing is the mean of a batch.
  const [first] = inferences;
  const timings = [];
  while (timings.length < BATCHES) {
    let [total, runs] = [0, 0];
    for (; total < BATCH_MS; runs++) total += (await infer(runnerOf(first), first)).ms;
    timings.push(total / runs);
  }
  model.delete();
  return { outputs, ms: median(timings) };
}

async function runOnLiteRt(folder: string, models: Blob[], inferences: Inference[]) {
  // Without this the runtime looks for its .wasm file beside this worker.
  Object.assign(self, { Module: { locateFile: (name: string) => folder + name } });
  await loadLiteRt(folder);
  const runs = [];
  for (const model of models) runs.push(await runModel(model, inferences));
  return runs;
}

export type RunOnLiteRt = typeof runOnLiteRt;

expose(runOnLiteRt);
