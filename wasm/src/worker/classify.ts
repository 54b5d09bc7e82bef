import { numbersOf } from '../data/convert.js';
import type { Dataset } from '../data/dataset.js';
import type { PostedFile } from '../engine/protocol.js';
import type { NdArray } from '../types/common.js';
import type { Core } from './core.js';

const BATCH = 16;

/** One score is the probability of class 1. */
function classOf(output: NdArray): number {
  const scores = Array.from(numbersOf(output));
  if (scores.length === 1) return output.type === 'float32' ? Number(scores[0] > 0.5) : scores[0];
  return scores.reduce((best, score, at) => (score > scores[best] ? at : best), 0);
}

/** For each labelled sample of the first signature, whether the model's first output names it. */
export async function classify(core: Core, model: PostedFile, dataset: Dataset, count: number) {
  const hits: boolean[] = [];
  let signature: string | undefined;
  for (let start = 0; start < count; start += BATCH) {
    const refs = Array.from({ length: Math.min(BATCH, count - start) }, (_, at) => start + at);
    const labelled = (await dataset.load(refs)).samples.filter(({ label }) => label !== undefined);
    signature ??= labelled[0]?.signature;
    const samples = labelled.filter((sample) => sample.signature === signature);
    const { result: names, arrays } = core.call<string[]>('run', {
      files: { model },
      sampleSets: { samples },
      options: JSON.stringify({
        signature: signature || undefined,
        inputNames: samples.map(() => null),
      }),
    });
    hits.push(...samples.map(({ label }, at) => classOf(arrays[at * names.length]) === label));
  }
  return hits;
}
