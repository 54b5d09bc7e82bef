export type FileKind = 'model' | 'recipe' | 'statistics' | 'data';

const HEAD_BYTES = 4096;

/** Other frameworks' files count, so that the engine gets to say what they are. */
const MODEL =
  /\.(tflite|litertlm|lite|tfl|task|onnx|h5|keras|pb|pt|pth|safetensors|gguf|mlmodel)$/i;
const DATA = /\.(npy|npz|zip|png|jpe?g|jfif|webp|csv|tsv|txt|jsonl|ndjson)$/i;

/** `isAlone`: nothing came with it, so it is no stray file among samples. */
export async function kindOf(file: File, isAlone: boolean): Promise<FileKind> {
  if (MODEL.test(file.name) && !file.name.includes('/._')) return 'model';
  if (DATA.test(file.name) || file.name.split('/').length > 2) return 'data';
  const head = await file.slice(0, HEAD_BYTES).text();
  if (/^[^]{1,4}TFL3|^LITERTLM/.test(head)) return 'model';
  if (!/\.json$/i.test(file.name))
    return isAlone && !/\.(bin|raw)$/i.test(file.name) ? 'model' : 'data';
  if (/"(regex|algorithm_key)"\s*:|^\s*\{\s*"(default|tf_lite_\w+)"\s*:\s*"/.test(head))
    return 'recipe';
  return /"(model_qsvs|num_samples_calibrated|min|max)"\s*:/.test(head) ? 'statistics' : 'data';
}

export const isLabelFile = ({ name }: File) => /^labels?\.(npy|csv|txt|json)$/i.test(name);
