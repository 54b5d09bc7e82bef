// What text needs to know of a model, and the task that continues a prompt.
import { postedDataFile, readRange } from '../data/source.js';
import type { TextModel } from '../data/text/text-sources.js';
import { checkVocabulary, openTokenizer } from '../data/text/tokenizer.js';
import type { PostedFile } from '../engine/protocol.js';
import { BitpressError } from '../errors.js';
import type { Inspection } from '../types/inspection.js';
import type { Core } from './core.js';

const MOST_HELD_BYTES = 2 ** 30;

export function textModel(core: Core, model: PostedFile, tokenizer?: PostedFile): TextModel {
  const request = { files: { model } };
  let inspection: Inspection | undefined;
  const inspect = () => (inspection ??= core.call('inspect', request).result);
  const fileOf = (file?: PostedFile) => file && postedDataFile(file, [], core.host);
  return {
    given: fileOf(tokenizer),
    bundled: {
      tokenizer: fileOf(model.bundled?.tokenizer),
      metadata: fileOf(model.bundled?.metadata),
    },
    model: postedDataFile(model, [], core.host),
    ports: core.call('modelInterface', request).result,
    sections: () => inspect().container?.sections ?? [],
    subgraph: (index) => inspect().subgraphs[index],
    logMel: (sound, settings) =>
      core.call('logMel', { arrays: [sound], options: JSON.stringify(settings) }).arrays[0],
  };
}

/** Each token reads all the weights, and a browser reads a Blob far more slowly than memory. */
export function heldIfSmall(core: Core, file: PostedFile): PostedFile {
  if (!('blob' in file) || file.blob.size > MOST_HELD_BYTES) return file;
  const { name, bundled, blob } = file;
  return { name, bundled, bytes: readRange(core.open(file), 0, blob.size, name) };
}

export async function generate(
  core: Core,
  files: { model: PostedFile; tokenizer?: PostedFile },
  prompt: string,
  maxTokens: number,
): Promise<string> {
  const places = textModel(core, files.model, files.tokenizer);
  const { language, languageObstacle } = places.ports;
  if (!language) {
    const reason = languageObstacle ?? 'It is no decoder with KV caches.';
    throw new BitpressError('unsupported', `This model cannot continue a text. ${reason}`);
  }
  const tokenizer = await openTokenizer(places, 'The prompt');
  const ids = [...tokenizer.prefix, ...tokenizer.encode(prompt)];
  checkVocabulary(ids, tokenizer, language.vocabulary);
  if (ids.length === 0 || ids.length >= language.context) {
    throw new BitpressError(
      'bad-argument',
      `The prompt has ${ids.length} tokens, and the model takes 1 to ${language.context - 1}`,
    );
  }
  const count = Math.min(maxTokens, language.context - ids.length);
  const { stopIds } = tokenizer;
  const {
    result: [result],
  } = core.call('generate', {
    files: { model: heldIfSmall(core, files.model) },
    options: JSON.stringify({ prompts: [ids], count, stopIds }),
  });
  // Decoded alone, the continuation would lose the space before its first word.
  const whole = tokenizer.decode([...ids, ...result.filter((id) => !stopIds.includes(id))]);
  return whole.slice(tokenizer.decode(ids).length);
}
