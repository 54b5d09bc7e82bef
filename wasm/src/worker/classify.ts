import { isScoreRow } from '../data/classes.js';
import { numbersOf } from '../data/convert.js';
import type { Dataset } from '../data/dataset.js';
import type { PostedFile } from '../engine/protocol.js';
import type { NdArray } from '../types/common.js';
import type { Core } from './core.js';
import { runSamples } from './run-samples.js';

const BATCH = 16;

/** By the first output that is one row of scores. A lone score is the probability of class 1. */
function classOf(outputs: NdArray[]): number {
  const output = outputs.find(({ shape }) => isScoreRow(shape)) ?? outputs[0];
  const scores = Array.from(numbersOf(output));
  if (scores.length === 1) return output.type === 'float32' ? Number(scores[0] > 0.5) : scores[0];
  return scores.reduce((best, score, at) => (score > scores[best] ? at : best), 0);
}

/** For each labelled sample, whether the model names its class. */
export async function classify(core: Core, model: PostedFile, dataset: Dataset, count: number) {
  const hits: boolean[] = [];
  for (let start = 0; start < count; start += BATCH) {
    const refs = Array.from({ length: Math.min(BATCH, count - start) }, (_, at) => start + at);
    const samples = (await dataset.load(refs)).samples.filter(({ label }) => label !== undefined);
    const outputs = runSamples(core, model, samples);
    hits.push(...samples.map(({ label }, at) => classOf(outputs[at]) === label));
  }
  return hits;
}
