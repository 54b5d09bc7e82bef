import type { Loaded } from '../data/dataset.js';
import { groupBy } from '../data/assign.js';
import type { PostedFile } from '../engine/protocol.js';
import type { NdArray } from '../types/common.js';
import type { Core } from './core.js';

type Samples = Pick<Loaded['samples'][number], 'signature' | 'inputs' | 'origin'>[];

/** Each sample's outputs. The samples of one signature run in order, and share the variables. */
export function runSamples(core: Core, model: PostedFile, samples: Samples, options: object = {}) {
  const outputs = new Map<object, NdArray[]>();
  for (const [signature, own] of groupBy(samples, (sample) => sample.signature)) {
    const { result: names, arrays } = core.call('run', {
      files: { model },
      sampleSets: { samples: own.map((sample) => ({ ...sample, subgraph: 0 })) },
      options: JSON.stringify({
        ...options,
        signature: signature || undefined,
        inputNames: own.map(() => null),
      }),
    });
    own.forEach((sample, at) =>
      outputs.set(sample, arrays.slice(at * names.length, (at + 1) * names.length)),
    );
  }
  return samples.map((sample) => outputs.get(sample) ?? []);
}
