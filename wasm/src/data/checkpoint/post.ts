// Picks, on the caller's thread, the few files of a Hugging Face checkpoint that are ever read.
import { host } from '#host';
import type { PostedFile } from '../../engine/protocol.js';
import type { DataOptions, NamedFile } from '../../types/data.js';
import { badArgument } from '../../options/option.js';
import { badData, quoteAll } from '../source.js';

const FILE_NAMES = {
  config: ['config.json'],
  generation: ['generation_config.json'],
  preprocessor: ['preprocessor_config.json'],
  tokenizer: ['tokenizer.json', 'tokenizer.model', 'spiece.model', 'sentencepiece.bpe.model'],
};

export type CheckpointPart = keyof typeof FILE_NAMES;
export type PostedCheckpoint = { title: string } & Partial<Record<CheckpointPart, PostedFile>>;

export const fileNameOf = (part: CheckpointPart) => FILE_NAMES[part][0];

/** The paths that a checkpoint's folder may be read at. */
export const checkpointPaths = (checkpoint: DataOptions['checkpoint']) =>
  typeof checkpoint === 'string'
    ? Object.values(FILE_NAMES).flatMap((names) => names.map((name) => `${checkpoint}/${name}`))
    : [];

const partsOf = ({ name }: PostedFile) => name.split(/[/\\]/);

/** Training leaves older checkpoints in folders below, so the file nearest the top counts. */
function pick(files: PostedFile[], names: string[]) {
  const byDepth = files.toSorted((a, b) => partsOf(a).length - partsOf(b).length);
  return names.flatMap((name) => byDepth.filter((file) => partsOf(file).at(-1) === name)).at(0);
}

const isWanted = (name: string) =>
  Object.values(FILE_NAMES).some((names) => names.includes(name.split(/[/\\]/).at(-1) ?? ''));

export async function postCheckpoint(
  checkpoint: DataOptions['checkpoint'],
  post: (file: Blob | NamedFile) => Promise<PostedFile>,
): Promise<PostedCheckpoint | undefined> {
  if (checkpoint === undefined) return undefined;
  let files: PostedFile[];
  if (typeof checkpoint === 'string') {
    ({ files } = await host.listPath(checkpoint));
  } else if (Symbol.iterator in checkpoint && !ArrayBuffer.isView(checkpoint)) {
    // Posting a file may copy it, and the weights can take gigabytes.
    const named = [...checkpoint].filter((file) => isWanted((file as Partial<File>).name ?? ''));
    files = await Promise.all(named.map(post));
  } else {
    badArgument("The option 'checkpoint' must be a folder's path, or a list of its files");
  }
  const title = typeof checkpoint === 'string' ? `checkpoint '${checkpoint}'` : 'checkpoint';
  const parts = Object.entries(FILE_NAMES).map(([part, names]) => [part, pick(files, names)]);
  if (parts.every(([, file]) => !file)) {
    badData(
      `The ${title} has none of ${quoteAll(Object.values(FILE_NAMES).map(([name]) => name))}. ` +
        "Give the folder that Hugging Face's save_pretrained writes; its weights are not needed",
    );
  }
  return { title, ...Object.fromEntries(parts) };
}
