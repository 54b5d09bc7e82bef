// A language model that is to be tuned and has no text writes its own.
import { postTokenizer } from '../data/post.js';
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import type { FileInput, Warning } from '../types/common.js';
import type { QuantizeOptions } from '../types/jobs.js';
import { wantsSearch } from './quantization.js';

/** The options with that text as their samples, or as they are where it is not needed. */
export async function withOwnText(
  engine: Engine,
  model: FileInput,
  options: QuantizeOptions,
): Promise<{ options: QuantizeOptions; warnings: Warning[] }> {
  const unchanged = { options, warnings: [] };
  if (options.calibration !== undefined || !wantsSearch(options)) return unchanged;
  const files = {
    model: await postFile(model, 'model'),
    tokenizer: await postTokenizer(options.tokenizer),
  };
  const windows = await engine.run('writeOwnText', files, options.maxSamples);
  if (!windows) return unchanged;
  const calibration = windows.map((ids) => ({ signature: 'window', inputs: ids }));
  const message =
    `No text was given, so the model wrote ${windows.length} passages itself. Text like that ` +
    'which it will read gives a slightly better result.';
  return { options: { ...options, calibration }, warnings: [{ code: 'own-text', message }] };
}
