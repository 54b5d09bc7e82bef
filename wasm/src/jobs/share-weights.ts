// Shares a large model's weights among workers; wasm/bindings/shared_weights.h tells how.
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import type { FileInput, NdArray } from '../types/common.js';
import type { QuantizeRequest } from './quantization.js';
import { workerLimit } from './share-samples.js';

/** Below this, starting another worker takes longer than its share would. */
const LEAST_MODEL_BYTES = { byDefault: 2 ** 27, whenAsked: 2 ** 24 };

/** Every worker that writes holds all the scales. */
const MEMORY_FOR_SCALES_BYTES = 2 ** 28;

const bytesIn = (arrays: NdArray[]) => arrays.reduce((sum, { data }) => sum + data.byteLength, 0);

async function countShares(engine: Engine, model: FileInput, jobs?: number): Promise<number> {
  // A model in memory would be copied for each worker.
  const isInMemory = model instanceof Uint8Array || model instanceof ArrayBuffer;
  if (isInMemory && jobs === undefined) return 1;
  const size = isInMemory
    ? model.byteLength
    : await engine.run('sizeOf', await postFile(model, 'model'));
  const least = LEAST_MODEL_BYTES[jobs === undefined ? 'byDefault' : 'whenAsked'];
  return size < least ? 1 : workerLimit(engine, jobs);
}

/**
 * Resolves to the engines, the first included, that then know every weight's scales. There are none
 * when the model is too small to share.
 */
export async function shareWeights(
  [first, another]: [Engine, () => Engine],
  request: QuantizeRequest,
  jobs?: number,
): Promise<Engine[]> {
  const shares = await countShares(first, request.files.model, jobs);
  if (shares === 1) return [];
  const engines = [first, ...Array.from({ length: shares - 1 }, another)];
  // The first engine's progress stands for all.
  for (const helper of engines.slice(1)) helper.muteProgress();
  const choices = await Promise.all(
    engines.map(async (engine, share) => {
      await engine.call('chooseWeights', {
        ...request,
        options: { ...request.options, share, shares },
      });
      return (await engine.call('takeWeightChoices')).arrays;
    }),
  );
  const writers = engines.slice(0, Math.max(MEMORY_FOR_SCALES_BYTES / bytesIn(choices.flat()), 1));
  for (const [share, engine] of writers.entries()) {
    await engine.call('addWeightChoices', { arrays: choices.toSpliced(share, 1).flat() });
  }
  return writers;
}
