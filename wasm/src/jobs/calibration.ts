import type { SampleRef } from '../data/protocol.js';
import type { Engine, EngineRequest } from '../engine/job.js';
import type { SamplingOptions } from '../types/jobs.js';
import { runInBatches } from './batches.js';
import type { Feed } from './feed.js';

/** Leaves the statistics in the engine. With `save` they are its reply file too. */
export async function runCalibration(
  engine: Engine,
  request: EngineRequest<'calibratorOpen'> & { save: boolean; random: boolean },
  data: { feed: Feed; refs: AsyncIterable<SampleRef>; total: number },
  options: SamplingOptions,
) {
  await engine.call('calibratorOpen', request);
  const work = { ...data, stage: 'calibrate', call: 'calibratorAdd' } as const;
  const samples = await runInBatches(engine, work, options);
  const finished = await engine.call('calibratorFinish', {
    options: { save: request.save, random: request.random },
  });
  return { samples, warnings: finished.result.warnings, fileSize: finished.fileSize ?? 0 };
}
