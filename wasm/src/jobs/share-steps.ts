// Chooses the workers that share the steps of `quantize`; core/base/tasks.h tells how they do.
import { host } from '#host';
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import type { FileInput } from '../types/common.js';
import type { QuantizeOptions } from '../types/jobs.js';
import { isAuto, type Prepared, wantsSearch } from './quantization.js';

/** A step has no more tasks than this where its samples are dealt out. */
const MOST_WORKERS = 8;

/** For a smaller model, starting another worker takes longer than its share would. */
const LEAST_MODEL_BYTES = { searched: 2 ** 17, chosen: 2 ** 21 };

/** Each worker holds the model as stored and as packed, besides samples and activations. */
const MEMORY_BYTES = { all: 2 ** 31, eachWorker: 2 ** 27, eachModelByte: 4 };

function defaultCount(modelBytes: number, isSearched: boolean) {
  if (modelBytes < LEAST_MODEL_BYTES[isSearched ? 'searched' : 'chosen']) return 1;
  const { all, eachWorker, eachModelByte } = MEMORY_BYTES;
  return Math.min(host.cores, Math.floor(all / (eachWorker + eachModelByte * modelBytes)));
}

/** `started` are engines that the job has already. They are used first. */
export async function findHelpers(
  [first, another]: [Engine, () => Engine],
  started: Engine[],
  model: FileInput,
  { feeds, fits }: Prepared,
  options: QuantizeOptions,
): Promise<Engine[]> {
  const isSearched = wantsSearch(options) || fits;
  if (!host.canWait || feeds.length === 0 || !(isSearched || isAuto(options))) return [];
  const wanted =
    options.jobs ??
    defaultCount(await first.run('sizeOf', await postFile(model, 'model')), isSearched);
  const count = Math.max(Math.min(wanted, MOST_WORKERS), 1) - 1;
  const engines = Array.from({ length: count }, (_, at) => started[at] ?? another());
  const opened = await Promise.allSettled(
    engines.map((engine) => {
      engine.muteProgress();
      return Promise.all(feeds.map((feed) => feed.openIn(engine)));
    }),
  );
  // The first engine met any fault of the input. One more that cannot start is done without.
  return engines.filter((_, at) => opened[at].status === 'fulfilled');
}
