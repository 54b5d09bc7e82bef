import { decoderIn } from '../bundle/bundle.js';
import { postTokenizer } from '../data/post.js';
import { postFile } from '../engine/files.js';
import { withEngine } from '../engine/job.js';
import { badArgument, checkOptions, type OptionsOf } from '../options/option.js';
import { GENERATE } from '../options/schema.js';
import type { FileInput } from '../types/common.js';

export type GenerateOptions = OptionsOf<typeof GENERATE>;

/**
 * What a language model, float or quantized, writes after the prompt when it always takes the
 * likeliest token. No chat template is applied.
 */
export async function generate(
  model: FileInput,
  prompt: string,
  options: GenerateOptions = {},
): Promise<string> {
  checkOptions(GENERATE, options);
  if (typeof prompt !== 'string') badArgument('The prompt must be a string');
  const files = {
    model: await postFile(model, 'model'),
    tokenizer: await postTokenizer(options.tokenizer),
  };
  const { maxTokens = 64 } = options;
  return withEngine(options, async (engine) => {
    const decoder = await decoderIn(engine, files.model);
    return engine.run('generate', { files: { ...files, model: decoder } }, prompt, maxTokens);
  });
}
