import { classNamesIn } from './class-names';

export type FileKind =
  'model' | 'recipe' | 'statistics' | 'data' | 'labels' | 'tokenizer' | 'prose' | 'checkpoint';

const HEAD_BYTES = 4096;

/** Other frameworks' files count, so that the engine gets to say what they are. */
const MODEL =
  /\.(tflite|litertlm|lite|tfl|task|onnx|h5|keras|pb|pt|pth|safetensors|gguf|mlmodel)$/i;
const DATA =
  /\.(npy|npz|zip|png|jpe?g|jfif|webp|avif|bmp|gif|tiff?|wav|csv|tsv|txt|jsonl|ndjson)$/i;
const LOOSE_LABELS = /^labels?\.(npy|csv|txt|json)$/i;
const CLASS_LIST = /(label(s|map)?|class(es|names)?)(?![a-z])[^/]*\.txt$/i;
const TOKENIZER = /(tokenizer\.json|\.(sp)?model|\.spm)$/i;
const ROW_OF_NUMBERS = /^[\s,;]*[-+.]?\d[\d\s,;.eE+-]*$/m;

export const isModelName = (name: string) => MODEL.test(name) && !/(^|\/)\._/.test(name);

/** `isAlone`: nothing came with it, so it is no stray file among samples. */
export async function kindOf(file: File, isAlone: boolean): Promise<FileKind> {
  const { name } = file;
  const readHead = () => file.slice(0, HEAD_BYTES).text();
  if (isModelName(name)) return 'model';
  if (TOKENIZER.test(name)) return 'tokenizer';
  if (CLASS_LIST.test(name) && (await classNamesIn(file))) return 'labels';
  // Among other samples the module finds a table of labels itself, but skips a text file.
  if (LOOSE_LABELS.test(name) && (isAlone || /txt$/i.test(name))) return 'labels';
  if (/^[^/]*\.(txt|md)$/i.test(name) && !ROW_OF_NUMBERS.test(await readHead())) return 'prose';
  if (DATA.test(name) || name.split('/').length > 2) return 'data';
  const head = await readHead();
  if (/^[^]{1,4}TFL3|^LITERTLM/.test(head)) return 'model';
  if (!/\.json$/i.test(name)) return isAlone && !/\.(bin|raw)$/i.test(name) ? 'model' : 'data';
  if (/"added_tokens"\s*:/.test(head)) return 'tokenizer';
  if (/"(regex|algorithm_key)"\s*:|^\s*\{\s*"(default|tf_lite_\w+)"\s*:\s*"/.test(head))
    return 'recipe';
  return /"(model_qsvs|num_samples_calibrated|min|max)"\s*:/.test(head) ? 'statistics' : 'data';
}
