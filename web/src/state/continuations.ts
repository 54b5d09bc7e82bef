// What the original and a result write after the same prompt.
import { signal } from '@preact/signals';
import { generate } from 'bitpress';
import { startJob } from './jobs';
import type { OpenModel, Result } from './models';

const TOKENS = 48;

export const prompt = signal('Once upon a time');

/** The last one of each model's file. */
const written = signal(new Map<Blob, { prompt: string; text: string }>());

export const continuationOf = ({ file }: OpenModel) => written.value.get(file);

export function continuePrompt(result: Result) {
  const { source, setup } = result;
  const [asked, { tokenizer }] = [prompt.value, setup.dataOptions.value];
  const job = { title: 'Writing', failure: 'The prompt was not continued', file: source.file };
  return startJob(job, async (controls) => {
    // The original's is kept for the next result, and nothing of any other model.
    written.value = new Map([...written.value].filter(([file]) => file === source.file));
    for (const model of [source, result]) {
      if (continuationOf(model)?.prompt === asked) continue;
      const text = await generate(model.file, asked, { tokenizer, maxTokens: TOKENS, ...controls });
      written.value = new Map(written.value).set(model.file, { prompt: asked, text });
    }
  });
}
