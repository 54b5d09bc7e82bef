import type { SampleRef } from '../data/protocol.js';
import type { Engine, EngineRequest } from '../engine/job.js';
import type { SamplingOptions } from '../types/jobs.js';
import type { Feed } from './feed.js';
import { shareSamples } from './share-samples.js';

/** Leaves the merged statistics in the first engine. With `save` they are its reply file too. */
export async function runCalibration(
  engines: [Engine, () => Engine],
  request: EngineRequest<'calibratorOpen'> & { save: boolean; random: boolean },
  data: { feed: Feed; refs: AsyncIterable<SampleRef>; total: number },
  options: SamplingOptions,
) {
  const [first] = engines;
  const { result } = await first.call('calibratorOpen', request);
  // Statistics that are resumed count once, in the first engine.
  const fresh = { options: request.options, files: { model: request.files?.model } };
  const { helpers, samples } = await shareSamples(
    engines,
    {
      ...data,
      stage: 'calibrate',
      call: 'calibratorAdd',
      prepare: result.ordered ? undefined : (engine) => engine.call('calibratorOpen', fresh),
    },
    options,
  );
  for (const helper of helpers) {
    await first.call('calibratorMerge', { arrays: (await helper.call('calibratorTake')).arrays });
  }
  const finished = await first.call('calibratorFinish', {
    options: { save: request.save, random: request.random },
  });
  return { samples, warnings: finished.result.warnings, fileSize: finished.fileSize ?? 0 };
}
