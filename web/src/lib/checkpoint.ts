// A Hugging Face folder holds the weights that a .tflite file was converted from, its tokenizer, and
// settings that say how its inputs are prepared.
import { baseName } from './file-names';

const WEIGHTS = /\.(safetensors|onnx|h5|pt|pth|msgpack|ot|gguf)$|^pytorch_model.*\.bin$/i;
const TOKENIZER = /^(tokenizer\.json|.*\.(sp)?model|.*\.spm)$/i;
/** The files that the module reads of a checkpoint, beside config.json. */
const READ =
  /^((generation_config|preprocessor_config|tokenizer)\.json|(tokenizer|spiece|sentencepiece\.bpe)\.model)$/;
const CONVERTED = /\.(tflite|litertlm|task)$/i;
const SAMPLES = /\.(npy|npz|zip|csv|tsv|txt|jsonl|ndjson)$/i;
const PICTURE_OR_SOUND = /\.(png|jpe?g|webp|wav)$/i;
const VOCABULARY = /^(vocab|merges|licen[cs]e|notice|requirements)\.txt$/i;

const folderOf = ({ name }: File) => name.slice(0, name.lastIndexOf('/') + 1);

/** The folder that holds a checkpoint's files. It is empty if they were picked one by one. */
export const checkpointFolder = ([file]: readonly File[]) => folderOf(file).slice(0, -1);

/** Of the files of checkpoints that were given in turn, those of the last. */
export function lastCheckpoint(files: File[]): File[] {
  const last = files.filter((file) => folderOf(file) === folderOf(files[files.length - 1]));
  return [...new Map(last.map((file) => [file.name, file])).values()];
}

/** Among `files`: those that make a checkpoint, and those of its folder that are of no use. */
export function checkpointAmong(files: File[]): { checkpoint: File[]; spare: File[] } {
  const isTelling = ({ name }: File) =>
    [WEIGHTS, TOKENIZER, READ].some((pattern) => pattern.test(baseName(name)));
  const isConfig = ({ name }: File) => baseName(name) === 'config.json';
  const folders = files
    .filter(isConfig)
    .map(folderOf)
    .filter((folder) => files.some((file) => folderOf(file) === folder && isTelling(file)))
    .sort();
  // Training leaves older checkpoints in folders below, and those sort after their parent.
  const checkpoint = files.filter(
    (file) => folderOf(file) === folders[0] && (isConfig(file) || READ.test(baseName(file.name))),
  );
  const spare = files.filter((file) => {
    const name = baseName(file.name);
    // Files that were picked one by one have no folder, and a folder beside them is no part of them.
    const folder = folders.find((own) => (own ? file.name.startsWith(own) : folderOf(file) === ''));
    if (folder === undefined || CONVERTED.test(name) || checkpoint.includes(file)) return false;
    const isSamples = SAMPLES.test(name) || (!folder && PICTURE_OR_SOUND.test(name));
    const isUseful = TOKENIZER.test(name) || (isSamples && !VOCABULARY.test(name));
    return !(isUseful && folderOf(file) === folder);
  });
  return { checkpoint, spare };
}
