// A Hugging Face folder holds the weights that a .tflite file was converted from, and its tokenizer.
import { baseName } from './file-names';

const WEIGHTS = /\.(safetensors|onnx|h5|pt|pth|msgpack|ot|gguf)$|^pytorch_model.*\.bin$/i;
const TOKENIZER = /^(tokenizer\.json|.*\.(sp)?model|.*\.spm)$/i;
const CONVERTED = /\.(tflite|litertlm|task)$/i;
const SAMPLES = /\.(npy|npz|zip|csv|tsv|txt|jsonl|ndjson)$/i;
const PICTURE_OR_SOUND = /\.(png|jpe?g|webp|wav)$/i;
const VOCABULARY = /^(vocab|merges|licen[cs]e|notice|requirements)\.txt$/i;

const folderOf = ({ name }: File) => name.slice(0, name.lastIndexOf('/') + 1);

/** The files of any checkpoint among `files` that Bitpress has no use for. */
export function spareCheckpointFiles(files: File[]): File[] {
  const isTelling = ({ name }: File) =>
    WEIGHTS.test(baseName(name)) || TOKENIZER.test(baseName(name));
  const folders = files
    .filter(({ name }) => baseName(name) === 'config.json')
    .map(folderOf)
    .filter((folder) => files.some((file) => folderOf(file) === folder && isTelling(file)));
  return files.filter((file) => {
    const name = baseName(file.name);
    // Files that were picked one by one have no folder, and a folder beside them is no part of them.
    const [folder] = folders
      .filter((own) => (own ? file.name.startsWith(own) : folderOf(file) === ''))
      .sort();
    if (folder === undefined || CONVERTED.test(name)) return false;
    const isSamples = SAMPLES.test(name) || (!folder && PICTURE_OR_SOUND.test(name));
    const isUseful = TOKENIZER.test(name) || (isSamples && !VOCABULARY.test(name));
    return !(isUseful && folderOf(file) === folder);
  });
}
