import { type Engine, type EngineRequest, postRequest } from '../engine/job.js';
import type { EngineReply } from '../engine/protocol.js';
import type { FileInput, Warning } from '../types/common.js';
import type { DataInput, DataOptions } from '../types/data.js';
import { Feed } from './feed.js';
import { selectSpread } from './sampling.js';

/** One call whose `call.samples()` are an even spread of at most `most` of the caller's data. */
export async function callOnData<Result>(
  engine: Engine,
  name: string,
  request: EngineRequest & { files: { model: FileInput } },
  { input, options, most }: { input: DataInput; options: DataOptions; most: number },
): Promise<EngineReply<Result> & { warnings: Warning[] }> {
  const feed = await Feed.open(engine, request.files.model, input, options);
  const samples = await selectSpread(feed, most);
  const reply = await engine.run('callOnSamples', name, await postRequest(request), {
    samples,
  });
  feed.note(reply.loaded[0]);
  if (reply.loaded[0].samples === 0) throw feed.noSamples();
  return { ...(reply as EngineReply<Result>), warnings: await feed.warnings(engine) };
}
